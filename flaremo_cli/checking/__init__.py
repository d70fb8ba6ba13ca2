"""`flaremo check`: the rules, the change that they are judged on, and the report."""
