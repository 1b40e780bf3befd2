import { stringify } from 'yaml';
import type { Edit } from '../../shared/control/configuration.ts';
import { KINDS } from '../../shared/control/kinds.ts';
import { isObject } from '../../shared/core/values/json.ts';

/** What an apply would add (+), change (~) and delete (-), setting by setting. */
export function differenceText(changes: readonly Edit[]): string {
  return changes.flatMap(changeLines).join('\n');
}

function changeLines({ kind, name, before, after }: Edit): string[] {
  const heading = `${!before ? '+' : after ? '~' : '-'} ${KINDS[kind].noun} ${name}`;
  if (!after) return [heading];
  const [old, next] = [new Map(settingsOf(before)), new Map(settingsOf(after))];
  const lines = [...new Set([...next.keys(), ...old.keys()])].flatMap((setting) => {
    const [was, is] = [old.get(setting), next.get(setting)];
    if (was === is || (!before && (setting === 'name' || is === 'false' || is === '""'))) return [];
    return [...settingLines('-', setting, was), ...settingLines('+', setting, is)];
  });
  return [heading, ...lines];
}

function settingLines(sign: string, setting: string, text: string | undefined): string[] {
  return text === undefined ? [] : `${setting}: ${text}`.split('\n').map((line) => `    ${sign} ${line}`);
}

function settingsOf(value: unknown, path = ''): [setting: string, text: string][] {
  if (value === undefined) return [];
  if (Array.isArray(value) && value.every(isObject))
    return value.flatMap((item, index) => settingsOf(item, `${path}[${index}]`));
  if (isObject(value))
    return Object.entries(value).flatMap(([key, inner]) => settingsOf(inner, path ? `${path}.${key}` : key));
  return [
    [
      path,
      stringify(value, { collectionStyle: Array.isArray(value) ? 'flow' : 'any', lineWidth: 0 }).trimEnd(),
    ],
  ];
}
