-- Posts requests at random, each with a uid of its own, and compares every answer with the one that is due.
-- The file that is named has a line for each: path, body, status and answer, separated by tabs.
local threads, exchanges, sent, due = {}, {}, 0, nil

function setup(thread)
  table.insert(threads, thread)
  thread:set("id", #threads)
end

local function around_uid(text)
  local before, after = text:match("^(.-)@UID@(.*)$")
  return function(uid) return before and before .. uid .. after or text end
end

function init(arguments)
  wrong = 0
  math.randomseed(id)
  for line in io.lines(arguments[1]) do
    local path, body, status, answer = line:match("^(.-)\t(.-)\t(.-)\t(.*)$")
    table.insert(exchanges, { path = path, body = around_uid(body), status = tonumber(status), answer = around_uid(answer) })
  end
end

function request()
  local exchange = exchanges[math.random(#exchanges)]
  sent = sent + 1
  local uid = id .. "-" .. sent
  due = { status = exchange.status, answer = exchange.answer(uid) }
  return wrk.format("POST", exchange.path, nil, exchange.body(uid))
end

function response(status, _, answer)
  if status ~= due.status or (answer ~= due.answer and answer ~= due.answer .. "\n") then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local all_wrong = 0
  for _, thread in ipairs(threads) do
    all_wrong = all_wrong + thread:get("wrong")
  end
  dofile("benches/wrk/summary.lua")(summary, latency, all_wrong)
end
