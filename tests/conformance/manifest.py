"""What the official conformance suite expects a server to have, by name."""

import io
import struct
import wave
import zlib

from mcp_server.manifest import Manifest


def _chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _silence():
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))
    return file.getvalue()


ONE_PIXEL = b"\x89PNG\r\n\x1a\n" + b"".join(
    [
        _chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)),
        _chunk(b"IDAT", zlib.compress(bytes(2))),
        _chunk(b"IEND", b""),
    ]
)
IMAGE = f"image({ONE_PIXEL!r})"

manifest = Manifest()

for name, script in {
    "simple_text": '"Some text."',
    "image_content": IMAGE,
    "audio_content": f"audio({_silence()!r})",
    "embedded_resource": 'resource("test://embedded-resource", "Some text.")',
    "multiple_content_types": f'["Text.", {IMAGE}, resource("test://mixed-content-resource", {{"a": 1}})]',
    "error_handling": 'raise ValueError("It always fails.")',
    # These two only have to answer with no request and no log message of their own.
    "streaming_elicitation": '"Done."',
    "logging_tool": '"Done."',
}.items():
    manifest.tool(f"test_{name}", description=f"The suite's {name}.", script=script, limit_per_minute=1000)

manifest.resource("text", "test://static-text", description="A text.", text="Some text.")
manifest.resource(
    "binary", "test://static-binary", description="A file.", data=ONE_PIXEL, mime_type="image/png"
)
manifest.resource(
    "template",
    "test://template/{id}/data",
    description="A template.",
    mime_type="application/json",
    text='{"id": "{{ id }}"}',
)

manifest.prompt("test_simple_prompt", description="A text.", template="Some text.")
manifest.prompt(
    "test_prompt_with_arguments",
    description="Two arguments.",
    arguments=[
        {"name": "arg1", "required": True, "suggestions": ["part"]},
        {"name": "arg2", "required": True},
    ],
    template="{{ arg1 }} and {{ arg2 }}",
)
manifest.prompt(
    "test_prompt_with_embedded_resource",
    description="A resource.",
    arguments=[{"name": "resourceUri", "required": True}],
    script='[resource(arguments["resourceUri"], "Some text."), "Read it."]',
)
manifest.prompt("test_prompt_with_image", description="An image.", script=f'[{IMAGE}, "Look at it."]')

# The suite asks for a list to change, and the test then flips these switches as an operator would.
manifest.tool("spare_tool", description="Comes and goes.", script="1")
manifest.prompt("spare_prompt", description="Comes and goes.", template="Some text.")
