"""The file to hand to spark-submit. `python -m pipetree.submit` prints its path."""

import os
import sys

if __name__ == "__main__":
    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        print(__file__)
        sys.exit()
    # Python puts a script's folder first, where our modules would hide others of their names.
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(os.path.realpath(__file__))]
    from pipetree.cli.main import main

    main(prog_name="pipetree")
