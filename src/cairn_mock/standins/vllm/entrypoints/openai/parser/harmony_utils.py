"""The chat format of gpt-oss."""


def get_encoding() -> None:
    raise NotImplementedError("the mock engine has no gpt-oss encoding")
