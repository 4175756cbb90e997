-- Sends one request again and again, and counts the replies that lack the expected text.
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local file = io.open(args[1], "rb")
  wrk.method, wrk.body, expected, wrong = "POST", file:read("*a"), args[2], 0
  file:close()
end

function response(status, headers, body)
  if status >= 300 or not body:find(expected, 1, true) then
    wrong, example = wrong + 1, body:sub(1, 300)
  end
end

function done(summary, latency)
  local errors, thread = summary.errors, threads[1]
  local failed = thread:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format("RESULT %d %d %d %d %d %s", summary.requests, summary.duration, latency:percentile(50),
    latency:percentile(99), failed, thread:get("example") or "-"))
end
