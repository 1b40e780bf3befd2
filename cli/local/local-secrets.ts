import { join } from 'node:path';
import pLimit from 'p-limit';
import { Outage } from '../../shared/core/errors.ts';
import type { WritableSecrets } from '../../shared/storage/secrets-manager.ts';
import { readPrivateFile, writePrivateFile } from '../private-file.ts';

interface Stored {
  readonly passwords: Readonly<Record<string, string>>;
}

/** The secret `dw` is the environment variable `WORMHOLE_SECRET_DW`, or else what the API was given. */
export class LocalSecrets implements WritableSecrets {
  /** The passwords that the current manifest had in its URLs. */
  fromManifest: ReadonlyMap<string, string> = new Map();
  readonly #path: string | undefined;
  readonly #inTurn = pLimit(1);

  /** Without a folder, nothing is stored. */
  constructor(folder?: string) {
    this.#path = folder && join(folder, 'secrets.json');
  }

  async read(name: string): Promise<string> {
    const variable = `WORMHOLE_SECRET_${name.toUpperCase().replaceAll('-', '_')}`;
    const value = this.fromManifest.get(name) ?? process.env[variable] ?? (await this.#stored()).get(name);
    if (value !== undefined) return value;
    const advice = `Put it in the environment variable ${variable}.`;
    throw new Outage('NO_SECRET', `The secret "${name}" is not set. ${advice}`, { storeDown: true });
  }

  write(name: string, password: string): Promise<void> {
    return this.#inTurn(async () => {
      const passwords = Object.fromEntries((await this.#stored()).set(name, password));
      if (this.#path) await writePrivateFile(this.#path, { passwords });
    });
  }

  async #stored(): Promise<Map<string, string>> {
    const stored = this.#path ? await readPrivateFile<Stored>(this.#path) : undefined;
    return new Map(Object.entries(stored?.passwords ?? {}));
  }
}
