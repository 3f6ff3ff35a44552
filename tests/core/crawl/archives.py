"""WARC records as crawlers write them."""

ARTICLE = "Angela Merkel met Barack Obama in Berlin on Monday, and the two spoke about trade for several hours."


def page(text=ARTICLE, *, title="Talks in Berlin", head=""):
    return (
        f"<html><head>{head}<title>{title}</title><script>var x = 1;</script></head><body>"
        f"<nav><a href='/'>Home</a></nav><article><p>{text}</p></article><footer>Imprint</footer></body></html>"
    )


def warc_record(kind, block, *, url="https://example.com/", content_type="application/http; msgtype=response"):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Date: 2024-03-01T08:00:00Z\r\nWARC-Target-URI: {url}\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


def response(body, *, url="https://example.com/", status=200, headers="Content-Type: text/html"):
    body = body.encode() if isinstance(body, str) else body
    return warc_record("response", f"HTTP/1.1 {status} X\r\n{headers}\r\n\r\n".encode() + body, url=url)
