-- A wrk script that only writes, and never the same key twice: a full cache evicts a value for each request.
--
--     wrk -t 2 -c 64 -d 60s --latency -s churn.lua http://127.0.0.1:7420 -- VALUE_BYTES
local thread_count, count, value = 0, 0, nil

function setup(thread)
    thread_count = thread_count + 1
    thread:set("number", thread_count)
end

function init(arguments)
    value = string.rep("v", tonumber(arguments[1] or 4096))
end

function request()
    count = count + 1
    return wrk.format("PUT", "/v1/cache/churn-" .. number .. "-" .. count, {}, value)
end
