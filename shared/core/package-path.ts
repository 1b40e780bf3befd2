import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A file that ships with the package, whether this code runs from the source or from `dist`. */
export function packagePath(relativePath: string): string {
  const codeRoot = fileURLToPath(new URL('../..', import.meta.url));
  return join(existsSync(join(codeRoot, 'package.json')) ? codeRoot : dirname(codeRoot), relativePath);
}
