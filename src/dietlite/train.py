"""`python -m dietlite.train`, which is the same as `dietlite train`."""

import sys

from dietlite.console import friendly_exit
from dietlite.training.hydra_app.main import main

if __name__ == "__main__":
    with friendly_exit():
        main(sys.argv[1:], is_command=True)
