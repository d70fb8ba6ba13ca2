"""Names the encoding of bytes that aren't valid UTF-8."""

# chardet always names something. It is this unsure of UTF-8 with a damaged byte, which would be stored as nonsense.
_MIN_CONFIDENCE = 0.005


def encoding_of(data: bytes) -> str:
    import chardet  # It takes 5 MB, and most servers are only ever sent UTF-8.

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False)
    return found["encoding"] if found["encoding"] and found["confidence"] >= _MIN_CONFIDENCE else "utf-8"
