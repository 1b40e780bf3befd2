import { RowError } from '../../core/errors.ts';

const FIELD = /\$\{([^{}]+)\}/g;
const URL_TEXT = /^([\w.~!$&'()*+,;=:@/?-]|%[\da-f]{2})*$/i;

/** Some servers decode "%2F" before they resolve dots, and some ignore what follows a ";". */
function climbs(path: string): boolean {
  const decoded = path.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  return decoded.split(/[/\\]/).some((segment) => /^\.\.?(;|$)/.test(segment));
}

const pathOf = (text: string): string => text.replace(/\?.*/s, '');

export function isTemplate(template: string): boolean {
  const sample = template.replace(FIELD, 'x');
  return URL_TEXT.test(sample) && !climbs(pathOf(sample));
}

export function templateFields(template: string): string[] {
  return [...template.matchAll(FIELD)].map(([, name = '']) => name.trim());
}

/** @throws RowError if a value would make the URL name something other than this row. */
export function fillTemplate(template: string, textOf: (field: string) => string | null): string {
  const inPath: string[] = [];
  const filled = template.replace(FIELD, (_, name: string, index: number) => {
    const text = textOf(name.trim());
    if (!template.slice(0, index).replace(FIELD, '').includes('?')) {
      inPath.push(`"${name}"`);
      // Without it, the URL would be that of the whole collection.
      if (!text || /^[/\\]+$/.test(text)) throw unfit(`"${name}" is null, empty or only slashes`);
    }
    return encodeURIComponent(text ?? '');
  });
  if (climbs(pathOf(filled))) throw unfit(`${inPath.join(' or ')} has a "." or ".." part`);
  return filled;
}

function unfit(problem: string): RowError {
  return new RowError(
    'BAD_URL_VALUE',
    `${problem}, so it cannot be in a URL's path. Move it to the query of urlParams, or filter such rows out.`,
  );
}
