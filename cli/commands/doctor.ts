import { existsSync } from 'node:fs';
import { type Examination, examinationSchema, type Finding } from '../../shared/control/doctor/findings.ts';
import { messageOf } from '../../shared/core/errors.ts';
import { EXIT, UsageError } from '../errors.ts';
import { print } from '../output/print.ts';
import { ApiClient } from '../remote/client.ts';
import type { TargetOptions } from '../remote/target.ts';

interface DoctorOptions extends TargetOptions {
  readonly sink?: string;
  readonly topic?: string;
  readonly stack?: string;
}

export async function doctor(name: string | undefined, options: DoctorOptions): Promise<number> {
  const examination = { sink: options.sink, topic: options.topic };
  const [issue] = examinationSchema.safeParse(examination).error?.issues ?? [];
  if (issue) throw new UsageError(`--${String(issue.path[0])}: ${issue.message}`);
  if (options.stack && name === undefined) throw new UsageError('Give --stack together with an environment.');
  const findings =
    name === undefined
      ? await throughApi(examination, options)
      : await throughAws(name, examination, options);
  print(options, { findings }, () =>
    findings.map(({ state, check, message }) => `${state.padEnd(9)}  ${check}: ${message}`).join('\n'),
  );
  return findings.some(({ state }) => state === 'failed') ? EXIT.undelivered : EXIT.delivered;
}

async function throughApi(body: Examination, options: DoctorOptions): Promise<Finding[]> {
  const client = await ApiClient.open(options);
  return (
    await client.call<{ findings: Finding[] }>('POST', '/doctor', {
      body,
    })
  ).findings;
}

async function throughAws(
  name: string,
  examination: Examination,
  { stack }: DoctorOptions,
): Promise<Finding[]> {
  // Where the app that `wormhole init` writes has it.
  const own = `environments/${name}.yaml`;
  const environment = await import('../../cdk/environment-file.ts')
    .then(({ readEnvironment }) => readEnvironment(existsSync(own) ? own : name))
    .catch((error: NodeJS.ErrnoException) => {
      throw new UsageError(
        error.code === 'ERR_MODULE_NOT_FOUND'
          ? 'Reading an environment needs CDK. Run: npm install aws-cdk-lib constructs'
          : messageOf(error),
      );
    });
  const { examineEnvironment } = await import('../doctor/environment.ts');
  return examineEnvironment(environment, stack ?? `Wormhole-${environment.name}`, examination);
}
