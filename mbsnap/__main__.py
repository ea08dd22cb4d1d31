import gc


def start() -> None:
    gc.disable()  # importing and decoding make millions of objects and no garbage
    from mbsnap.cli import main

    main()


if __name__ == "__main__":
    start()
