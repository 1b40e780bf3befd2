import { dirname } from 'node:path';
import { parseSettings, remarkText } from '../../shared/spec/remarks.ts';
import { UsageError } from '../errors.ts';
import { readManifest } from '../input/manifest-file.ts';
import type { ValuesOption } from '../input/variables.ts';
import { type CaseResult, runCase } from './run-case.ts';
import { type Expectation, type TestCaseInput, testCaseSchema } from './schema.ts';
import { findTestFiles, readTestFile } from './test-file.ts';

/** What `wormhole-serverless/testing` offers to vitest, or to any runner whose tests fail by throwing. */

export interface FlowTest {
  readonly name: string;
  /** @throws Error with a table of the differences. */
  run(): Promise<void>;
}

/** The tests in these files, or under these folders, as `wormhole test` would run them. */
export async function loadTests(...paths: string[]): Promise<FlowTest[]> {
  const files = await Promise.all(
    (await findTestFiles(paths.length > 0 ? paths : ['.'])).map((path) => readTestFile(path)),
  );
  return files.flatMap((file) =>
    file.tests.map(({ name }, index) => ({
      name: `${file.path}: ${name}`,
      run: async () => void passed(await file.run(index)),
    })),
  );
}

/**
 * Runs one test, given with the settings that it would have in a file, and gives the rows and outcomes.
 * Without `expect`, it checks only that they do not depend on order, and that no row is parked.
 * @throws Error with a table of the differences.
 */
export async function testFlow({
  manifest,
  values,
  ...test
}: TestCaseInput & ValuesOption & { readonly manifest: string }): Promise<Expectation> {
  const parsed = parseSettings(testCaseSchema, test);
  if ('problems' in parsed) throw new UsageError(parsed.problems.map(remarkText).join('\n'));
  const options = { folder: dirname(manifest), isRecording: !test.expect };
  return passed(await runCase(parsed.value, await readManifest(manifest, { values }), options));
}

function passed({ failures, found }: CaseResult): Expectation {
  if (failures.length > 0) throw new Error(failures.join('\n\n'));
  return found;
}
