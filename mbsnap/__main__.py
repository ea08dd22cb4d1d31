"""The entry point of the `mbsnap` command and of `python -m mbsnap`."""

import gc


def start() -> None:
    """Run the command line, with the garbage collector turned off before it is imported.

    This is the program's entry point. Collecting would cost time and find next to nothing.
    """
    gc.disable()  # importing and decoding make millions of objects and no garbage
    from mbsnap.cli import main

    main()


if __name__ == "__main__":
    start()
