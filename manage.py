#!/usr/bin/env python
import sys

from flaremo_site.manage import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
