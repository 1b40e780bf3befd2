#!/usr/bin/env node
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { ConfigurationError, messageOf } from '../shared/errors.ts';
import { EXIT, UsageError } from './errors.ts';

// The SDK version is pinned to one that supports this Node, so its notice about later ones is noise.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

// A reader such as `head` may close the pipe early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

const INPUT_HELP = `
An input file holds one message per line, one pretty-printed message or an array of them,
the output of kcat -J, or a Lambda Kafka event. "-" is standard input.`;

const EXIT_HELP = `
Exit status: 0 when all was delivered, 1 when something was dead-lettered or parked,
2 for a wrong call or manifest.`;

function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

// Each command loads only what it uses, which keeps --help and `wormhole sql` quick.
const program = new Command('wormhole')
  .description('Change streams from Kafka into correct tables.')
  .showHelpAfterError('Add --help for usage.')
  .exitOverride();

program
  .command('sql')
  .description('Run one query on a file of UMS messages.')
  .argument('<query>', "Spark SQL. The table is part 4 of the messages' namespace.")
  .requiredOption('--input <file>', 'the messages')
  .option('--time-zone <zone>', "the zone of the messages' datetimes", 'UTC')
  .option('--manifest <file>', 'a manifest whose UDFs the query may call')
  .option('--json', 'print one UMS message instead of a table')
  .addHelpText('after', INPUT_HELP)
  .action(async (query, options) => {
    process.exitCode = await (await import('./commands/sql.ts')).sqlCommand(query, options);
  });

program
  .command('run')
  .description("Feed files through a manifest's Flows into its real sinks, or run one of its Jobs.")
  .argument('<manifest>', 'a YAML or JSON file')
  .addOption(new Option('--input <file...>', 'the messages, fed in this order').conflicts('job'))
  .option('--job <name>', 'run this Job on the backup in the data folder; Ctrl-C stops it')
  .addOption(new Option('--resume', "carry on with the Job's last run").conflicts('input'))
  .option('--data <dir>', 'where backups, dead letters and parked batches go (default: a temporary folder)')
  .option('--json', 'print the counts as JSON')
  .addHelpText('after', `${INPUT_HELP}\n${EXIT_HELP}`)
  .action(async (manifest, options) => {
    if (!options.job && !options.input) throw new UsageError('Give --input FILE... or --job NAME.');
    process.exitCode = options.job
      ? await (await import('./commands/run-job.ts')).runJobCommand(manifest, options)
      : await (await import('./commands/run.ts')).runCommand(manifest, options);
  });

const deadLetters = program
  .command('dead-letters')
  .description("List, show, redrive or discard a Flow's dead letters.");
const letterCommands = (): Promise<typeof import('./commands/dead-letters.ts')> =>
  import('./commands/dead-letters.ts');

function letterCommand(name: string, description: string): Command {
  return deadLetters
    .command(name)
    .description(description)
    .argument('<manifest>', 'a YAML or JSON file')
    .requiredOption('--flow <name>', 'the Flow, or job.NAME for a Job with logic of its own')
    .option('--data <dir>', 'the data folder', '.wormhole')
    .option('--json', 'print JSON');
}

letterCommand('list', 'List them, a page at a time.')
  .option('--limit <count>', 'the size of a page', wholeNumber(1, 10_000), 50)
  .option('--after <id>', 'the last id of the page before')
  .action(async (manifest, options) => {
    process.exitCode = await (await letterCommands()).listLetters(manifest, options);
  });

letterCommand('show', 'Print one, with its original message.')
  .argument('<id>')
  .action(async (manifest, id, options) => {
    process.exitCode = await (await letterCommands()).showLetter(manifest, id, options);
  });

for (const [name, action, description] of [
  ['redrive', 'redriveLetters', 'Run their failed rows through the Flow as it now is.'],
  ['discard', 'discardLetters', 'Delete them for good.'],
] as const) {
  letterCommand(name, description)
    .argument('[id...]')
    .option('--all', 'all of them')
    .action(async (manifest, ids, options) => {
      process.exitCode = await (await letterCommands())[action](manifest, ids, options);
    });
}

program
  .command('dev')
  .description('Run the platform on this machine, reloading the manifest when it is saved.')
  .argument('[manifest]', 'a YAML or JSON file (default: the example, with its feed)')
  .option('--input <file...>', 'messages to feed, now and whenever the file is saved')
  .option('--kafka [brokers]', "consume from Kafka: host:port,... (default: the manifest's kafka instance)")
  .option('--data <dir>', 'where everything is kept between runs', '.wormhole')
  .option(
    '--postgres-port <port>',
    'the port of the embedded Postgres (default: 54329, or any free one)',
    wholeNumber(0, 65_535),
  )
  .option('--once', 'stop when the input files are done')
  .addHelpText('after', INPUT_HELP)
  .action(async (manifest, options) => {
    process.exitCode = await (await import('./commands/dev.ts')).devCommand(manifest, options);
  });

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.delivered : EXIT.wrongCall;
  } else {
    console.error(messageOf(error));
    const isWrongCall = error instanceof UsageError || error instanceof ConfigurationError;
    process.exitCode = isWrongCall ? EXIT.wrongCall : EXIT.undelivered;
  }
}
