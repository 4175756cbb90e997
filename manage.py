#!/usr/bin/env python3
from cms.cli import main

if __name__ == "__main__":
    main()
