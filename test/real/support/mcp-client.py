"""Uses Mote's tools through the official Python client, and prints what happened as JSON.

Usage: mcp-client.py MODE URL TOKEN, or mcp-client.py MODE PROGRAM ARGS. MODE is legacy or auto.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client


async def main(mode: str, target: str, *args: str) -> None:
    asked = []

    async def answer(_context, params):
        asked.append(params.message)
        return types.ElicitResult(action="accept" if len(asked) > 1 else "decline", content={})

    if target.startswith("http://"):
        http = create_mcp_http_client(headers={"Authorization": f"Bearer {args[0]}"})
        transport = streamable_http_client(target, http_client=http)
    else:
        transport = stdio_client(StdioServerParameters(command=target, args=list(args), env=dict(os.environ)))
    write = ("write_file", {"path": f"{mode}.txt", "content": "héllo"})
    read = ("read_file", {"path": f"{mode}.txt"})
    async with Client(transport, mode=mode, elicitation_callback=answer) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [await client.call_tool(*call) for call in (write, read, write, read)]
        report = {"tools": tools, "asked": asked, "version": client.protocol_version}
    print(json.dumps({**report, "errors": [each.is_error for each in results], "text": results[-1].content[0].text}))


asyncio.run(main(*sys.argv[1:]))
