import { test } from 'vitest';
import { CASES, expectRightTable, needsServer } from './faults.ts';

test.each(CASES.filter((name) => !needsServer(name)))('%s ends in the right table', (name) =>
  expectRightTable(name),
);
