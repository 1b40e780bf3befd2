import { expect, test } from 'vitest';
import { isClean } from '../../cli/output/job-report.ts';
import { emptyVerification, FINDINGS } from '../../shared/jobs/run.ts';
import { zeroCounts } from '../../shared/pipeline/counts.ts';

test('a verification passes only keys that match or are newer', () => {
  const passes = (finding) => {
    const verification = emptyVerification();
    verification.keys[finding] = 1;
    return isClean({ state: 'done', counts: zeroCounts(), verification });
  };
  expect(FINDINGS.filter(passes)).toEqual(['matching', 'newer']);
});
