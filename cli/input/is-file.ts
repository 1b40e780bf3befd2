import { statSync } from 'node:fs';

/** For an argument that is a project or a manifest. A project's name has no dot or slash. */
export function isFile(name: string): boolean {
  return /[./\\]/.test(name) || Boolean(statSync(name, { throwIfNoEntry: false })?.isFile());
}
