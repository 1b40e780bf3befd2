import type { JsonObject } from '../core/values/json.ts';

/** What the parser remembers of the objects that it has seen, so that it can expect their like. */

type Build = (values: readonly unknown[], start: number) => JsonObject;

/** Objects whose names are data, such as maps, would otherwise fill the memory with shapes. */
const MAX_SHAPES = 50_000;
const MAX_NAME_BYTES = 200;
const MAX_COMPILED_MEMBERS = 500;
const USES_BEFORE_COMPILING = 20;

let count = 0;

/** The names of an object's members so far. Each shape is one name longer than its parent. */
export class Shape {
  readonly name: string;
  /** The bytes from the end of the value before it to the start of its own, as they were last seen. */
  spelling: Uint8Array | undefined;
  /** The shape that followed it last. */
  expected: Shape | undefined;
  readonly #parent: Shape | undefined;
  #successors: Map<string, Shape> | undefined;
  #inner: Shape | undefined;
  #build: Build | undefined;
  #uses = 0;

  constructor(parent?: Shape, name = '') {
    this.#parent = parent;
    this.name = name;
    count++;
  }

  /** Where the objects in its last member's value start. */
  get inner(): Shape {
    this.#inner ??= new Shape();
    return this.#inner;
  }

  /** `spelling` is not kept, since it is part of a message. */
  followedBy(name: string, spelling: Uint8Array): Shape {
    const known = this.#successors?.get(name);
    const shape = known ?? new Shape(this, name);
    if (count > MAX_SHAPES || spelling.length > MAX_NAME_BYTES) return shape;
    this.#successors ??= new Map();
    if (!known) this.#successors.set(name, shape);
    shape.spelling = Uint8Array.from(spelling);
    this.expected = shape;
    return shape;
  }

  /** The object with these members, whose values are those from `start` on. */
  objectOf(values: readonly unknown[], start: number): JsonObject {
    if (this.#build) return this.#build(values, start);
    const names: string[] = [];
    for (let shape: Shape = this; shape.#parent; shape = shape.#parent) names.push(shape.name);
    names.reverse();
    if (++this.#uses === USES_BEFORE_COMPILING) this.#build = builderOf(names);
    return entriesBuilder(names)(values, start);
  }
}

let root = new Shape();

/** Where a message's outermost object starts. All shapes are forgotten once there are too many. */
export function outermostShape(): Shape {
  if (count > MAX_SHAPES) [count, root] = [0, new Shape()];
  return root;
}

function entriesBuilder(names: readonly string[]): Build {
  return (values, start) => Object.fromEntries(names.map((name, index) => [name, values[start + index]]));
}

/**
 * Code of its own makes an object several times faster than a loop over its names does. The names stay data:
 * nothing but their positions is written into the code.
 */
export function builderOf(names: readonly string[]): Build {
  if (names.length > MAX_COMPILED_MEMBERS) return entriesBuilder(names);
  // JSON.parse gives an object the layout that V8 copies fastest.
  const blank = JSON.parse(JSON.stringify(entriesBuilder(names)(names, 0)));
  const parameters = names.map((_, index) => `name${index}`);
  const assignments = parameters.map((name, index) => `object[${name}] = values[start + ${index}];`);
  // V8 shares what it has learnt between functions of the same text, and these meet different names.
  const body = `const object = { ...blank }; ${assignments.join(' ')} return object; // ${compiled++}\n`;
  return new Function('blank', ...parameters, `return (values, start) => { ${body} };`)(blank, ...names);
}

let compiled = 0;
