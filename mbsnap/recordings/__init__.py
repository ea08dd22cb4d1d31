"""The files that MbsnapRecorder.h writes. docs/recording-format.md has their bytes."""
