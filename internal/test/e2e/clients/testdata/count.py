# An MCP server whose one tool adds a row to the database in its argument, and counts the rows.
import json, os, sqlite3, sys

db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript("pragma journal_mode = wal; create table if not exists calls (n)")
for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": [{"name": "get_count", "inputSchema": {"type": "object", "properties": {"repo_path": {}}}}]}}
    elif request["method"] == "tools/call":
        db.execute("insert into calls values (1)")
        (rows,) = db.execute("select count(*) from calls").fetchone()
        reply = {"result": {"content": [{"type": "text", "text": f"{rows} rows in {os.getcwd()}"}]}}
    else:
        reply = {"error": {"code": -32601, "message": "method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
os._exit(0)
