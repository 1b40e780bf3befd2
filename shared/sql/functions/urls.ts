import { RowError } from '../../core/errors.ts';
import { Regex } from '../../core/regex/regex.ts';
import { attempted } from './attempt.ts';
import { type FunctionDefinition, scalar } from './definition.ts';
import { requireStringRoom } from './room.ts';
import { compiled, strict, strictIn } from './signature.ts';

function urlEncode(text: string): string {
  requireStringRoom(text.length * 3);
  return new URLSearchParams({ '': text }).toString().slice(1);
}

/** As in Java, escapes that are not UTF-8 become U+FFFD. */
function urlDecode(text: string): string {
  if (/%(?![\da-f]{2})/i.test(text))
    throw new RowError('BAD_ARGUMENT', 'The text given to url_decode has a bad % escape.');
  return text
    .replaceAll('+', ' ')
    .replace(/(?:%..)+/g, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

/** As `java.net.URI` splits a URL. JavaScript's `URL` would tidy the parts, and accepts more. */
const URL_PARTS = /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#([^#]*))?$/i;
const ILLEGAL = /[\p{Cc}\p{Z}"<>\\^`{|}]|%(?![\da-f]{2})/iu;
const SERVER = /^(?:([^@[\]]*)@)?(\[[\da-f:.]+\]|[a-z\d.-]+)(?::\d*)?$/i;

function isHost(host: string): boolean {
  if (host.startsWith('[')) return true;
  const labels = host.replace(/\.$/, '').split('.');
  if (labels.length === 4 && labels.every((label) => /^\d+$/.test(label) && Number(label) < 256)) return true;
  const areWords = labels.every((label) => label !== '' && !label.startsWith('-') && !label.endsWith('-'));
  return areWords && (labels.length === 1 || /^[a-z]/i.test(labels.at(-1) ?? ''));
}

/** Text that is no URL has none. */
function urlParts(url: string): ReadonlyMap<string, string | undefined> {
  const [whole, protocol, authority, path = '', query, fragment] =
    (!ILLEGAL.test(url) && URL_PARTS.exec(url)) || [];
  const isOpaque = protocol !== undefined && authority === undefined && !path.startsWith('/');
  const [, user, host] = SERVER.exec(authority ?? '') ?? [];
  const isBroken =
    whole === undefined ||
    (isOpaque ? path === '' && query === undefined : /[[\]]|^[^/]*:/.test(path)) ||
    (authority === '' && url.endsWith('//')) ||
    (host === undefined && /[[\]]/.test(authority ?? ''));
  if (isBroken) return new Map();
  const server = host !== undefined && isHost(host) ? { HOST: host, USERINFO: user } : {};
  const location = {
    AUTHORITY: authority || undefined,
    PATH: path,
    QUERY: query,
    FILE: query === undefined ? path : `${path}?${query}`,
  };
  return new Map(
    Object.entries({ PROTOCOL: protocol, REF: fragment, ...server, ...(isOpaque ? {} : location) }),
  );
}

const parseUrl = strictIn(['string', 'string', 'string?'], 'string', ({ meter }, args) => {
  // Spark puts the key into a regular expression as it is.
  const finderFor = compiled(args[2], 'key', (key) => new Regex(`(&|^)${key}=([^&]*)`, meter));
  return (url, name, key) => {
    if (key !== undefined && name !== 'QUERY') return null;
    const part = urlParts(url).get(name) ?? null;
    return part === null || key === undefined ? part : (finderFor(key).first(part)?.[2] ?? null);
  };
});

export const URLS: readonly FunctionDefinition[] = [
  scalar('url_encode(text)', 'Text as a form field.', strict(['string'], 'string', urlEncode)),
  scalar('url_decode(text)', 'The text of a form field.', strict(['string'], 'string', urlDecode)),
  scalar(
    'try_url_decode(text)',
    'The same, or null for a bad escape.',
    attempted(strict(['string'], 'string', urlDecode)),
  ),
  scalar(
    'parse_url(url, part[, key])',
    'The PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY, FILE or REF; or one key of the QUERY.',
    parseUrl,
    { names: ['try_parse_url'] },
  ),
];
