import sys

from flaremo_cli.main import main

sys.exit(main())
