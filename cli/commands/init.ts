import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { nameSchema } from '../../shared/spec/fields.ts';
import { topicPatternSchema } from '../../shared/spec/source.ts';
import { UsageError } from '../errors.ts';
import { designFor } from '../init/design.ts';
import { type Origins, projectFiles, TEST_FILE } from '../init/project-files.ts';
import { type Samples, samplesInFile, samplesOnBroker, withSchemasInline } from '../init/samples.ts';
import { printableLines } from '../output/text.ts';
import { readTestFile, recordExpectations } from '../testing/test-file.ts';

interface InitOptions extends Origins {
  readonly input?: string;
  readonly topics?: string;
  readonly project?: string;
}

export async function initCommand(folder: string, options: InitOptions): Promise<void> {
  const project = projectName(folder, options.project);
  const samples = await samplesFor(options);
  const design = await designFor(project, {
    ...samples,
    records: await withSchemasInline(samples.records, options.registry),
  });
  const files = Object.entries(projectFiles(project, design, options)).map(([name, text]) => ({
    path: join(folder, name),
    text,
  }));
  const taken = files.map(({ path }) => path).filter(existsSync);
  if (taken.length > 0)
    throw new UsageError(`It would overwrite ${taken.join(', ')}. Give another folder, or move them away.`);
  for (const { path, text } of files) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text, { flag: 'wx' });
  }
  // The data folder will hold real rows.
  if (!existsSync(join(folder, '.gitignore')))
    await writeFile(join(folder, '.gitignore'), '.wormhole/\ncdk.out/\nnode_modules/\n');
  const test = await readTestFile(join(folder, TEST_FILE));
  const { found, failures } = await test.run(0, true);
  await recordExpectations(test.path, new Map([[0, found]]));
  console.log(
    `Wrote ${files.map(({ path }) => path).join(', ')}.\nThe sample and the test hold real rows, so look at them before you commit them.`,
  );
  for (const warning of [...design.guesses, ...failures])
    console.error(printableLines(`Warning: ${warning}`));
  console.log(
    [
      `\nNext, in ${folder === '.' ? 'this folder' : folder}:`,
      '  npx wormhole test',
      `  npx wormhole dev wormhole.yaml ${options.kafka ? '--kafka' : '--input sample.jsonl'}`,
      '  npm install aws-cdk aws-cdk-lib constructs && npx cdk synth',
    ].join('\n'),
  );
}

function projectName(folder: string, given: string | undefined): string {
  const name =
    given ??
    (basename(resolve(folder))
      .replace(/[^\p{L}\p{N}_-]+/gu, '-')
      .replace(/^-+/, '')
      .slice(0, 64) ||
      'project');
  const problem = nameSchema.safeParse(name).error?.issues[0]?.message;
  if (problem) throw new UsageError(`--project: ${problem}`);
  return name;
}

async function samplesFor({ input, kafka, topics }: InitOptions): Promise<Samples> {
  const problem = topicPatternSchema.optional().safeParse(topics).error?.issues[0]?.message;
  if (problem) throw new UsageError(`--topics: ${problem}`);
  if (kafka) return samplesOnBroker(kafka, topics);
  if (input) return { ...(await samplesInFile(input)), topics };
  throw new UsageError('Give --input FILE or --kafka BROKERS.');
}
