import { type Command, InvalidArgumentError } from 'commander';
import { EXIT, UsageError } from '../errors.ts';

export const INPUT_HELP = `
An input file holds one message per line, pretty-printed messages or an array of them,
the output of kcat -J, or a Lambda Kafka event. "-" is standard input.`;

const SIGN_IN_HELP = `
Without --url or WORMHOLE_URL, it talks to the "wormhole dev" that runs on the data folder.
For a deployment, run "wormhole login", or set WORMHOLE_TOKEN, or an app's WORMHOLE_CLIENT_ID
and WORMHOLE_CLIENT_SECRET.`;

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

/** In epoch milliseconds. */
export async function moment(text: string | undefined): Promise<number | undefined> {
  if (text === undefined) return undefined;
  const { momentMs, momentSchema } = await import('../../shared/spec/fields.ts');
  const { data, error } = momentSchema.safeParse(text);
  if (data === undefined) throw new UsageError(`--now: ${error.issues[0]?.message}`);
  return momentMs(data);
}

export const VALUES_OPTION = [
  '--values <file>',
  "a YAML file of values for the manifest's variables",
] as const;
export const TABLE_OPTION = ['--table <name>', 'only this table of a mirror'] as const;

/** A command that goes through the API. */
export function remoteCommand(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option('--url <url>', "a deployment's API")
    .option('--data <dir>', "the local runtime's data folder", '.wormhole')
    .option('--json', 'print JSON')
    .addHelpText('after', SIGN_IN_HELP);
}

/** A command gives its exit status, unless it can only succeed or throw. */
type Actions<Name extends string> = Record<Name, (...call: never[]) => Promise<number> | Promise<void>>;

/** Each command loads only what it uses, which keeps --help and `wormhole sql` quick. */
export function lazily<Name extends string>(
  load: (firstArgument: string) => Promise<Actions<NoInfer<Name>>>,
  name: Name,
): (...call: unknown[]) => Promise<void> {
  return async (...call) => {
    // Commander ends the arguments with the command itself.
    const status = await (await load(String(call[0])))[name](...(call.slice(0, -1) as never[]));
    process.exitCode = status ?? EXIT.delivered;
  };
}
