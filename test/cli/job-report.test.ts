import { expect, test } from 'vitest';
import { isClean, verificationReport } from '../../cli/output/job-report.ts';
import { zeroCounts } from '../../shared/engine/counts.ts';
import { emptyVerification, FINDINGS } from '../../shared/runners/jobs/verification.ts';

test('a verification passes only keys that match or are newer', () => {
  const passes = (finding) => {
    const verification = emptyVerification();
    verification.keys[finding] = 1;
    return isClean({ state: 'done', counts: zeroCounts(), verification });
  };
  expect(FINDINGS.filter(passes)).toEqual(['matching', 'newer']);
});

test('a long key is cut in the table of findings', () => {
  const examples = [{ finding: 'missing', key: { id: `${'a'.repeat(7999)}z`, part: '7' } }];
  expect(verificationReport({ ...emptyVerification(), examples })).toContain(
    `missing  id=${'a'.repeat(20)}...${'a'.repeat(9)}z (8000 characters), part=7`,
  );
});
