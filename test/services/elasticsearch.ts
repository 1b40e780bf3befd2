import { pbkdf2Sync, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { startSearchNode } from './search-node.ts';
import { TOOLS } from './servers.ts';

const ROUNDS = 10_000;

/** As `elasticsearch-users` would write it, which takes a JVM's start. */
function passwordHash(password) {
  const salt = randomBytes(32);
  const hash = pbkdf2Sync(password, salt, ROUNDS, 32, 'sha512');
  return `{PBKDF2}${ROUNDS}$${salt.toString('base64')}$${hash.toString('base64')}`;
}

/**
 * Its security is on. Each of `users` has a `password` and `privileges` on every index, and its `headers` sign in as a
 * superuser. Users are kept in files, because the security index needs a module that this distribution lacks.
 */
export function startElasticsearch(users) {
  const password = randomBytes(12).toString('hex');
  const lines = (line) =>
    Object.entries(users)
      .map(([name, user]) => `${line(name, user)}\n`)
      .join('');
  return startSearchNode({
    name: 'elasticsearch',
    home: join(TOOLS, 'elasticsearch/server'),
    prefix: 'ES',
    files: {
      users: `admin:${passwordHash(password)}\n${lines((name, user) => `${name}:${passwordHash(user.password)}`)}`,
      users_roles: `superuser:admin\n${lines((name) => `${name}:${name}`)}`,
      'roles.yml': lines(
        (name, { privileges }) => `${name}: ${JSON.stringify({ indices: [{ names: ['*'], privileges }] })}`,
      ),
    },
    settings: {
      'xpack.security.enabled': true,
      'xpack.security.autoconfiguration.enabled': false,
      'telemetry.metrics.enabled': false,
      'telemetry.tracing.enabled': false,
    },
    headers: { authorization: `Basic ${btoa(`admin:${password}`)}` },
    // The process is only a launcher, which has to live long enough to stop the server.
    stopSignal: 'SIGTERM',
  });
}
