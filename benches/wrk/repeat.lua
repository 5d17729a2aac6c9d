-- Posts the file that is named, over and over.
function init(arguments)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  wrk.body = assert(io.open(arguments[1])):read("*a")
end

function done(summary, latency)
  dofile("benches/wrk/summary.lua")(summary, latency, summary.errors.status)
end
