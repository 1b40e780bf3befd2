import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { packagePath } from '../../shared/core/package-path.ts';
import { freePort, stopProcess, waitUntil } from '../services/servers.ts';
import { functionOf, propertiesOf, synthesize } from '../support/cdk.ts';
import { save } from '../support/cli.ts';
import { temporaryFolder } from '../support/objects.ts';
import { CHECKOUT, installInto, PACKAGE, run, USER_ENVIRONMENT } from './install.ts';

const SHIPPED =
  /^(package\.json|README\.md|LICENSE|NOTICE|cdk\/environments\/\w+\.yaml|docs\/.+|examples\/.+|dist\/(cdk|cli|console|functions|shared|vendor)\/.+)$/;
const NEVER_SHIPPED = /left-over|\.test\.[jt]sx?$|\.map$/;

const tool = (name) => packagePath(`node_modules/.bin/${name}`);
const pinned = (name) => `${name}@${PACKAGE.devDependencies[name]}`;

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)));

function copiesOf(app, pattern) {
  const { packages } = JSON.parse(readFileSync(join(app, 'package-lock.json'), 'utf8'));
  return Object.keys(packages).filter((path) => pattern.test(path));
}

async function startDev(app) {
  const flags = ['dev', '--port', await freePort(), '--postgres-port', await freePort()];
  const child = spawn(join(app, 'node_modules/.bin/wormhole'), flags, { cwd: app, env: USER_ENVIRONMENT });
  onTestFinished(() => stopProcess(child, 'SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  await waitUntil(
    'it is ready or has ended',
    () => output.includes('Ready.') || child.exitCode !== null,
    240_000,
  );
  expect(output).toContain('Ready.');
  return { child, output };
}

/** Follows the page's assets, and those that they load in turn. Gives each one's media type by its name. */
async function loadConsole(url) {
  const types = new Map([['', undefined]]);
  for (const name of types.keys()) {
    const response = await fetch(new URL(name && `assets/${name}`, url));
    expect(response.status, name).toBe(200);
    types.set(name, response.headers.get('content-type').split(';')[0]);
    for (const [, asset] of (await response.text()).matchAll(
      /(?:assets|\.)\/([\w-]+-[\w-]{8}\.(?:js|css|svg))/g,
    ))
      if (!types.has(asset)) types.set(asset, undefined);
  }
  return types;
}

/** Loads every chunk, since most are imported only when a Flow needs them. Gives the type of the handler. */
function loadBundle(asset, variables) {
  // Far from any node_modules, the bundle has only itself.
  const code = temporaryFolder();
  cpSync(asset, code, { recursive: true });
  const chunks = readdirSync(join(code, 'chunks')).map((chunk) => `await import('./chunks/${chunk}');`);
  const script = `${chunks.join('')} process.stdout.write(typeof (await import('./index.mjs')).handler);`;
  return run(code, process.execPath, ['--input-type=module', '--eval', script], variables);
}

/**
 * What holds however the package was installed. `publish` makes in a folder what `npm install` is given.
 * The tests go in a user's order: the package alone, and then with CDK beside it.
 */
export function installedPackage(publish) {
  const folder = mkdtempSync(join(tmpdir(), 'wormhole-release-'));
  const app = join(folder, 'app');
  const installed = join(app, 'node_modules', PACKAGE.name);
  let addingCdk = null;
  const addCdk = () =>
    (addingCdk ??= run(app, 'npm', ['install', ...['aws-cdk-lib', 'constructs', '@types/node'].map(pinned)]));

  beforeAll(async () => installInto(app, await publish(folder)));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  it('holds what a user needs, and nothing of the machine that built it', () => {
    const files = filesUnder(installed).filter((file) => !file.startsWith('node_modules'));
    const namesPlace = (file) =>
      [join(CHECKOUT, 'node_modules'), folder, 'git-clone'].some((place) =>
        readFileSync(join(installed, file)).includes(place),
      );

    expect(files).toEqual(
      expect.arrayContaining(['NOTICE', 'dist/vendor/alasql/LICENSE', 'dist/console/LICENSES.md']),
    );
    expect(files.filter((file) => !SHIPPED.test(file) || NEVER_SHIPPED.test(file))).toEqual([]);
    expect(files).toEqual(
      expect.arrayContaining(filesUnder(packagePath('docs')).map((page) => `docs/${page}`)),
    );
    expect(files.filter(namesPlace)).toEqual([]);
  });

  it('brings neither React Native nor CDK, nor what built it', () => {
    expect(copiesOf(app, /node_modules\/(zod|react-native.*|aws-cdk-lib|react|vite|typescript)$/)).toEqual([
      'node_modules/zod',
    ]);
  });

  it('runs the example with its console', async () => {
    const { child, output } = await startDev(app);
    expect(output).toMatch(/^9007199254740993 +Eli +17 +8 /m);
    expect(output).toMatch(/^user-ages +10 +5 +4 +0 +0 +1 +0$/m);

    const types = await loadConsole(/^Console: (\S+)/m.exec(output)[1]);
    expect([...types.keys()].sort()).toEqual(
      ['', ...readdirSync(join(installed, 'dist/console/assets'))].sort(),
    );
    expect([...types.values()]).toEqual(expect.arrayContaining(['text/html', 'text/javascript', 'text/css']));

    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([0, null]);
  });

  it("shares the app's copy of CDK, and leaves a lockfile that npm accepts", async () => {
    await addCdk();
    expect(copiesOf(app, /node_modules\/(aws-cdk-lib|constructs|react-native.*)$/)).toEqual([
      'node_modules/aws-cdk-lib',
      'node_modules/constructs',
    ]);
    expect(await run(app, 'npm', ['ls', '--all'])).toContain(`${PACKAGE.name}@${PACKAGE.version}`);
  });

  it('has types that accept the examples, and refuse a wrong setting', async () => {
    await addCdk();
    for (const example of ['cdk-app', 'enrich'])
      cpSync(join(installed, 'examples', example), join(app, example), { recursive: true });
    save(
      app,
      'wrong.ts',
      `import type { EnvironmentInput } from '${PACKAGE.name}/cdk';
      import { testFlow } from '${PACKAGE.name}/testing';
      export const found = testFlow({ manifest: 'wormhole.yaml', rows: [{ id: 1n }] });
      // @ts-expect-error
      export const streams: EnvironmentInput['streams'] = [{ name: 'main', memoryMb: 'plenty' }];`,
    );
    const compilerOptions = {
      strict: true,
      module: 'nodenext',
      types: ['node'],
      skipLibCheck: false,
      noEmit: true,
    };
    save(app, 'tsconfig.json', { compilerOptions });
    expect(await run(app, tool('tsc'), [])).toBe('');
  });

  it('writes a project whose test passes, in the command and as a library, and whose app synthesizes', async () => {
    await addCdk();
    const [command, project] = [join(app, 'node_modules/.bin/wormhole'), join(app, 'project')];
    await run(app, command, ['init', project, '--input', join(installed, 'examples/mirror/feed.jsonl')]);
    expect(await run(project, command, ['test'])).toContain('1 passed');
    const script = `import { loadTests } from '${PACKAGE.name}/testing'; for (const { name, run } of await loadTests()) console.log(name, await run());`;
    expect(await run(project, process.execPath, ['--input-type=module', '--eval', script])).toContain(
      'wormhole.test.yaml',
    );
    for (const environment of ['prod', 'environments/prod.yaml'])
      expect(
        functionOf(await synthesize(temporaryFolder(), environment, project), 'Wormhole Stream'),
      ).toBeDefined();
  });

  it('synthesizes the example app, with bundles that load', async () => {
    await addCdk();
    cpSync(join(installed, 'examples/cdk-app/app.ts'), join(app, 'app.ts'));
    save(app, 'cdk.json', { app: `"${tool('tsx')}" app.ts` });
    const assembly = temporaryFolder();
    const template = await synthesize(assembly, 'unused', app);
    const assetOf = (description) =>
      join(assembly, functionOf(template, description).Metadata['aws:asset:path']);

    const { VpcConfig, Environment } = functionOf(template, 'Wormhole Stream').Properties;
    expect(VpcConfig.SubnetIds.map(({ Ref }) => template.Resources[Ref].Type)).toEqual([
      'AWS::EC2::Subnet',
      'AWS::EC2::Subnet',
    ]);
    expect(propertiesOf(template, 'AWS::SNS::Subscription')).toMatchObject([{ Protocol: 'sqs' }]);
    expect(Object.keys(template.Outputs)).toEqual(
      expect.arrayContaining(['UserPoolId', 'ConsoleUrl', 'ApiUrl']),
    );
    expect(existsSync(join(assetOf('Wormhole API'), 'console/index.html'))).toBe(true);

    const { NODE_EXTRA_CA_CERTS: _, ...variables } = Environment.Variables;
    const deployed = {
      WORMHOLE_TABLE: 'table',
      WORMHOLE_BUCKET: 'bucket',
      AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
    };
    expect(await loadBundle(assetOf('Wormhole Stream'), { ...variables, ...deployed })).toBe('function');
  });
}
