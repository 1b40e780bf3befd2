import type { Status } from '../../../shared/api/routes/status.ts';
import type { EntryView } from '../../../shared/api/saving.ts';
import { EXIT } from '../../errors.ts';
import { print } from '../../output/print.ts';
import { statusReport } from '../../output/status-report.ts';
import { ApiClient, path } from '../../remote/client.ts';
import type { TargetOptions } from '../../remote/target.ts';

export async function status(
  project: string | undefined,
  flow: string | undefined,
  options: TargetOptions,
): Promise<number> {
  const client = await ApiClient.open(options);
  const projects =
    project === undefined ? (await client.all<EntryView>('/projects')).map(({ name }) => name) : [project];
  const flows: Status[] = [];
  for (const name of projects) {
    if (flow === undefined) flows.push(...(await client.all<Status>(path`/projects/${name}/status`)));
    else flows.push(await client.call('GET', path`/projects/${name}/flows/${flow}/status`));
  }
  print(options, { flows }, () => statusReport(flows));
  return flows.some(({ health }) => health === 'failing') ? EXIT.undelivered : EXIT.delivered;
}
