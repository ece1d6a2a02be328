-- A wrk script that fills harrowd's cache, then reads, replaces and deletes at random, and checks every answer.
--
--     wrk -t 64 -c 64 -d 60s -s cache.lua http://127.0.0.1:7420 -- MEGABYTES_PER_CONNECTION
--
-- wrk does not say which request a response belongs to, so it needs as many threads as connections. Each thread has
-- keys of its own, and so knows what each must hold. An eviction counts as a lost value: stay under the cache's cap.
local READ_SHARE, DELETE_SHARE = 0.7, 0.02

local threads = {}

function setup(thread)
    table.insert(threads, thread)
    thread:set("number", #threads)
end

-- Nine in ten are up to 2 KB, and one in 500 is a large object.
local function random_length()
    local draw = math.random()
    if draw < 0.9 then return math.random(0, 2048) end
    if draw < 0.998 then return math.random(2048, 32768) end
    return math.random(100000, 300000)
end

local function value_of(key, version, length)
    local pattern = number .. "/" .. key .. "/" .. version .. "\0"
    return string.rep(pattern, math.ceil(length / #pattern)):sub(1, length)
end

local lengths, versions = {}, {} -- by key. A deleted key's version is false
local filled, writes = 0, 0
local asked

function init(arguments)
    math.randomseed(number)
    wrong = 0
    local bytes = tonumber(arguments[1] or 8) * 2 ^ 20
    while bytes > 0 do
        table.insert(lengths, random_length())
        bytes = bytes - lengths[#lengths]
    end
end

local function choose()
    if filled < #lengths then return "PUT", filled + 1 end
    local key, draw = math.random(#lengths), math.random()
    return draw < READ_SHARE and "GET" or draw < 1 - DELETE_SHARE and "PUT" or "DELETE", key
end

function request()
    local method, key = choose()
    asked = {method = method, key = key}
    local body = method == "PUT" and value_of(key, writes + 1, lengths[key]) or nil
    return wrk.format(method, "/v1/cache/" .. number .. "-" .. key, {}, body)
end

local function is_right(status, body)
    local version = versions[asked.key]
    if asked.method == "PUT" then return status == 204 and version ~= false or status == 201 and not version end
    if not version then return status == 404 end
    if asked.method == "DELETE" then return status == 204 end
    return status == 200 and (body or "") == value_of(asked.key, version, lengths[asked.key])
end

function response(status, _, body)
    if not is_right(status, body) then wrong = wrong + 1 end
    if asked.method == "PUT" then
        writes = writes + 1
        versions[asked.key] = writes
        filled = math.max(filled, asked.key)
    elseif asked.method == "DELETE" then
        versions[asked.key] = false
    end
end

function done(summary, latency)
    local errors, wrong = summary.errors, 0
    for _, thread in ipairs(threads) do wrong = wrong + thread:get("wrong") end
    print("requests per_second p50_ms p99_ms p99.9_ms errors wrong")
    print(string.format("%d %.0f %.2f %.2f %.2f %d %d", summary.requests, summary.requests / summary.duration * 1e6,
        latency:percentile(50) / 1000, latency:percentile(99) / 1000, latency:percentile(99.9) / 1000,
        errors.connect + errors.read + errors.write + errors.timeout, wrong))
end
