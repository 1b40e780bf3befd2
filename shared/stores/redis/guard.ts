import { ID_FIELD } from '../../core/row.ts';

export type Verdict = 'written' | 'stale' | 'collision' | 'wrongType';

/**
 * KEYS are the hashes, then the set that lists them, if there is one. ARGV are each hash's row as JSON, then the
 * options. Lua's numbers are doubles, so versions are compared as digits. Redis does not roll a script back, so
 * a row is checked before any of it is written.
 */
export const GUARDED_WRITE = `
local options = cjson.decode(ARGV[#ARGV])
local list = KEYS[#ARGV]

local function order(left, right)
  local leftSign, leftDigits = string.match(left, '^(-?)0*(%d+)$')
  local rightSign, rightDigits = string.match(right, '^(-?)0*(%d+)$')
  if not rightDigits then return 1 end
  local direction = leftSign == '-' and -1 or 1
  if leftSign ~= rightSign then return direction end
  if leftDigits == rightDigits then return 0 end
  if #leftDigits ~= #rightDigits then return #leftDigits > #rightDigits and direction or -direction end
  return leftDigits > rightDigits and direction or -direction
end

local function refusal(name, row)
  local kind = redis.call('type', name).ok
  if kind == 'none' then return nil end
  if kind ~= 'hash' then return 'wrongType' end
  for _, part in ipairs(row.key) do
    if redis.call('hget', name, part[1]) ~= part[2] then return 'collision' end
  end
  local standing = order(row.version, redis.call('hget', name, '${ID_FIELD}') or '')
  if standing < 0 or (standing == 0 and not options.overwritesEqual) then return 'stale' end
end

local function write(name, row)
  if list then redis.call('sadd', list, name) end
  if options.replaces then redis.call('del', name) end
  redis.call('hset', name, unpack(row.present))
  if #row.absent > 0 then redis.call('hdel', name, unpack(row.absent)) end
  if options.expiry then redis.call('expire', name, options.expiry) else redis.call('persist', name) end
  return 'written'
end

local verdicts = {}
for index = 1, #ARGV - 1 do
  local row = cjson.decode(ARGV[index])
  verdicts[index] = refusal(KEYS[index], row) or write(KEYS[index], row)
end
return verdicts`;
