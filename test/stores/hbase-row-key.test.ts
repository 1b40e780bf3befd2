import { expect, test } from 'vitest';
import { ConfigurationError, RowError } from '../../shared/core/errors.ts';
import { hbase } from '../../shared/stores/hbase/connector.ts';
import { readRowKey } from '../../shared/stores/hbase/row-key.ts';

test.each([
  ['md5(id)', 'abc', '900150983cd24fb0d6963f7d28e17f72'],
  ['hash(id)', '', '377927480'],
  ['hash(id)', 'x', '659534019'],
  ['hash(id)', 'hello', '469940726'],
  ['hash(id)', 'ord-17', '-1068601923'],
  ['hash(id)', 'ord-00a1b2c3d4', '1402889169'],
  ["mod(hash(id),16)+'_'+value(id)", '', '8_'],
  ['mod(id, 16)', '-35', '-3'],
  ['abs(mod(id,16))', '-35', '3'],
  ['mod(id,10)', '9007199254740993', '3'],
  ['abs(id)', '-9223372036854775808', '-9223372036854775808'],
  ['sub(md5(id),4) + _ + REVERSE(Id)', 'abc', '9001_cba'],
  ['sub(id,-2)+sub(id,9)+sub(id,0)', 'abc', 'bcabc'],
  ["suffix(prefix(id,a),'z')", '1', "a1'z'"],
])('%s of "%s" is %s', (expression, text, key) => {
  expect(readRowKey(expression).spell([text])).toBe(key);
});

test.each([
  'id',
  "'a'",
  'sha(id)',
  'mod(id)',
  'mod(id,0)',
  'md5(id,2)',
  'md5(a+b)',
  'md5(id',
  "value(a)+' '",
  'prefix(id, a)',
])('the row key %s is refused', (expression) => {
  expect(() => readRowKey(expression)).toThrow(ConfigurationError);
});

test.each([
  ['mod(id,2)', 'a'],
  ['abs(id)', '9223372036854775808'],
  ['md5(reverse(id))', '😀'],
])('%s refuses %s', (expression, text) => {
  expect(() => readRowKey(expression).spell([text])).toThrow(RowError);
});

test("a row key reads exactly the sink's keys", () => {
  const problems = (rowKey) => hbase.settingsProblems({ mode: 'upsert', keys: ['A', 'b'], rowKey }).length;
  expect(['md5(b)+value(a)', 'md5(a)', 'md5(a)+md5(b)+md5(c)', 'a'].map(problems)).toEqual([0, 1, 1, 1]);
});

test("a lookup's keys are its row key's columns", () => {
  const keys = hbase.lookupKeys(
    "select tier:string as t from customers(cf) joinby (md5(uid)+'_'+value(region))",
  );
  expect(keys.map(({ field }) => field)).toEqual(['uid', 'region']);
  expect(() => hbase.lookupKeys('select tier from customers joinby md5(uid)')).toThrow(ConfigurationError);
});
