"""Limits that the command line and the server share."""

CONTENT_CHARS = 4000
KEY_CHARS = 256
PROJECT_CHARS = 512
PROJECT_NAMES = 32
NAME_CHARS = 128
TAG_CHARS = 64
REF_CHARS = 2000
NOTE_CHARS = 500
QUERY_CHARS = 1000
ERROR_CHARS = 1000
ANSWER_CHARS = 200_000
TAGS = 32
EVIDENCE = 20
PATHS = 32
CALL_CHARS = 1000
PATH_CHARS = 256
CHECKPOINT_ITEMS = 50
OFF_RECORD_WRITES = 1000
PENDING = 200
JSON_DEPTH = 32
# A correction comes first in a message. Further down, its words are usually in pasted text.
CORRECTION_CHARS = 300
# An idempotency key that starts so serves only for retries, and is forgotten in time. Any other is kept for good.
RETRY_KEY_PREFIX = "flaremo-retry-"
TRIAL_EXAMPLES = 3  # Commits shown on a proposed guard's card.
# Once this share of a day's calls is spent, questions about facts leave the rest to conversations.
SHARE_FOR_BATCHES = 2 / 3
