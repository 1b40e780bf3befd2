import { type Document, isMap, isNode, LineCounter, parseDocument } from 'yaml';
import { messageOf } from '../../shared/core/errors.ts';
import { type Remark, remarkText } from '../../shared/spec/remarks.ts';
import { UsageError } from '../errors.ts';
import { readText } from './text-file.ts';

/** A YAML or JSON file that a person wrote. */
export interface YamlFile {
  readonly document: Document;
  /** @throws UsageError */
  value(): unknown;
  /** Puts the file and line before a remark. */
  describe(remark: Remark): string;
}

/** @throws UsageError */
export async function readYamlFile(path: string): Promise<YamlFile> {
  const [text, lines] = [await readText(path), new LineCounter()];
  const document = parseDocument(text, { lineCounter: lines, merge: true, prettyErrors: false });
  const place = (offset: number): string => `${path}:${lines.linePos(offset).line}`;
  const [syntaxError] = document.errors;
  if (syntaxError) {
    const hasVariable = text.split('\n')[lines.linePos(syntaxError.pos[0]).line - 1]?.includes('${env:');
    const advice = hasVariable ? ' Inside { } or [ ], put a value that has a variable in quotes.' : '';
    throw new UsageError(`${place(syntaxError.pos[0])}: ${syntaxError.message}.${advice}`);
  }
  return {
    document,
    value() {
      try {
        return document.toJS();
      } catch (error) {
        throw new UsageError(`${path}: ${messageOf(error)}`);
      }
    },
    describe: (remark) => `${place(offsetOf(document, remark.path))}: ${remarkText(remark)}`,
  };
}

/** The document as its file is to have it. YAML keeps its comments. */
export function textFor(path: string, document: Document): string {
  return /\.json$/i.test(path)
    ? `${JSON.stringify(document, null, 2)}\n`
    : document.toString({ lineWidth: 0 });
}

/** Where a setting is written, or for a missing one, where its nearest parent is. */
function offsetOf(document: Document, keys: readonly PropertyKey[]): number {
  if (keys.length === 0) return 0;
  const parent = document.getIn(keys.slice(0, -1), true);
  const pair = isMap(parent) ? parent.items.find(({ key }) => String(key) === keys.at(-1)) : undefined;
  const node = pair?.key ?? document.getIn(keys, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, keys.slice(0, -1));
}
