-- A wrk script. Arguments: the kind of load, a test's path, the outcomes in a request, the seconds
-- to run for, and a file of open assignments. It waits for every response, so counts are exact.
local ffi = require("ffi")
ffi.cdef("int clock_gettime(int clock, long *time);")
local MONOTONIC, NEVER, time = 1, 1e9, ffi.new("long[2]")

local function read_clock()
  ffi.C.clock_gettime(MONOTONIC, time)
  return tonumber(time[0]) + tonumber(time[1]) / 1e9
end

local kind, path, size, seconds, start, max_requests
local open, first = {}, 1
local allowed, sent, completed, assigned, accepted = 0, 0, 0, 0, 0

function init(args)
  kind, path, size, seconds = args[1], args[2], tonumber(args[3]), tonumber(args[4])
  for id in io.lines(args[5]) do open[#open + 1] = id end
  max_requests = kind == "outcomes" and math.floor(#open / size) or math.huge
end

local function format_outcome(id)
  return string.format('{"assignment":"%s","value":%d}', id, math.random(0, 1))
end

local function pop_outcome()
  first = first + 1
  return format_outcome(open[first - 1])
end

local function format_post(url, body) return wrk.format("POST", url, nil, body) end

local loads = {}

function loads.nothing() return format_post("/nothing", format_outcome("5f3a9c1e-1")) end

function loads.next() return format_post(path .. "/next", "{}") end

function loads.unit() return format_post(path .. "/next", '{"unit":"user ' .. sent .. '"}') end

function loads.outcomes()
  if size == 1 then return format_post(path .. "/outcomes", pop_outcome()) end
  local items = {}
  for index = 1, size do items[index] = pop_outcome() end
  return format_post(path .. "/outcomes", "[" .. table.concat(items, ",") .. "]")
end

function loads.cycle()
  return open[first] and format_post(path .. "/next", '{"outcome":' .. pop_outcome() .. "}") or loads.next()
end

function loads.keyed_cycle()
  wrk.headers["Idempotency-Key"] = string.format("%08x-%d", math.random(0, 2 ^ 30), sent)
  return loads.cycle()
end

function loads.two_requests() return open[first] and loads.outcomes() or loads.next() end

local finished = false

-- wrk calls this before each request.
function delay()
  if finished or allowed == max_requests then return NEVER end
  start, allowed = start or read_clock(), allowed + 1
  return 0
end

function request()
  -- wrk calls this once to check the script, and never sends the result.
  if not start then return loads.nothing() end
  sent = sent + 1
  return loads[kind]()
end

function response(status, headers, body)
  local id = body:match('"assignment":%s*"([^"]+)"')
  if id then open[#open + 1], assigned = id, assigned + 1 end
  accepted = accepted + tonumber(body:match('"accepted":%s*(%d+)') or 0)
  completed = completed + 1
  local elapsed, worked = read_clock() - start, accepted > 0 or kind == "next" or kind == "unit"
  finished = finished or status >= 300 or allowed == max_requests or worked and elapsed > seconds
  if finished and completed == allowed then
    print(string.format('{"seconds":%f,"assigned":%d,"accepted":%d}', elapsed, assigned, accepted))
    io.stdout:flush()
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"median_ms":%f,"p99_ms":%f,"errors":%d}',
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
