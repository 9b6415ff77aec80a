"""Calls tools with the official SDK: `mcp_client.py MODE CALLS (URL TOKEN | - COMMAND...)`."""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def main(mode, calls, url, *rest):
    if url == "-":
        server = StdioServerParameters(
            command=rest[0], args=list(rest[1:]), env=dict(os.environ)
        )
    else:
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {rest[0]}"}, trust_env=False, timeout=60
        )
        server = streamable_http_client(url, http_client=http)
    async with Client(server, mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = []
        for name, arguments in json.loads(calls):
            if arguments.get("task_id") == "FIRST":
                arguments["task_id"] = results[0]["structuredContent"]["task_id"]
            result = await client.call_tool(name, arguments)
            results.append(result.model_dump(by_alias=True, mode="json"))
        print(
            json.dumps(
                {"version": client.protocol_version, "tools": tools, "results": results}
            )
        )


asyncio.run(main(*sys.argv[1:]))
