#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { ConfigurationError, messageOf } from '../shared/core/errors.ts';
import { packagePath } from '../shared/core/package-path.ts';
import { ApiRefusal, EXIT, UsageError } from './errors.ts';
import { printableLines } from './output/text.ts';
import { addLocalCommands } from './program/local-commands.ts';
import { addPlatformCommands } from './program/platform-commands.ts';

// The SDK version is pinned to one that supports this Node, so its notice about later ones is noise.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

// A reader such as `head` may close the pipe early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

const program = new Command('wormhole')
  .description('Change streams from Kafka into correct tables.')
  .version(JSON.parse(readFileSync(packagePath('package.json'), 'utf8')).version)
  .showHelpAfterError('Add --help for usage.')
  .exitOverride();

addLocalCommands(program);
addPlatformCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.delivered : EXIT.wrongCall;
  } else {
    console.error(printableLines(messageOf(error)));
    if (error instanceof ApiRefusal && process.argv.includes('--json'))
      console.log(JSON.stringify({ error }));
    const isWrongCall = [UsageError, ConfigurationError].some((kind) => error instanceof kind);
    process.exitCode = isWrongCall ? EXIT.wrongCall : EXIT.undelivered;
  }
}
