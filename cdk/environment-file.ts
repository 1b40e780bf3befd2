import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { messageOf } from '../shared/core/errors.ts';
import { packagePath } from '../shared/core/package-path.ts';
import { checkEnvironment, type Environment } from './environment.ts';

const FOLDER = packagePath('cdk/environments');

/** Reads `cdk/environments/NAME.yaml`, or a YAML file at a path. */
export function readEnvironment(nameOrPath: string): Environment {
  if (/\.ya?ml$/.test(nameOrPath)) return readFile(nameOrPath);
  const path = resolve(FOLDER, `${nameOrPath}.yaml`);
  const environment = readFile(path);
  // A copy that kept its original's name would be deployed over the original.
  if (environment.name !== nameOrPath)
    throw new Error(`${path} has the name "${environment.name}". Set its name to "${nameOrPath}".`);
  return environment;
}

function readFile(path: string): Environment {
  if (!existsSync(path)) {
    const names = readdirSync(FOLDER).map((file) => basename(file, '.yaml'));
    throw new Error(`There is no environment file ${path}. Use or copy one of: ${names.join(', ')}.`);
  }
  const environment = checkEnvironment(readYaml(path), path);
  const extensions = Object.entries(environment.extensions).map(([name, file]) => {
    const found = resolve(dirname(path), file);
    if (existsSync(found)) return [name, found];
    throw new Error(`${path}\nThe extension "${name}" has no file ${found}. Give its path from this file.`);
  });
  return { ...environment, extensions: Object.fromEntries(extensions) };
}

function readYaml(path: string): unknown {
  try {
    return parse(readFileSync(path, 'utf8'));
  } catch (error) {
    throw new Error(`${path} cannot be read as YAML. ${messageOf(error)}`);
  }
}
