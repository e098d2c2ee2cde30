// Recognises gestures with the prototypes.json of a Scanlab job. It needs no library, and runs in a
// browser or in Node. Copy it into your app, and delete the recognizers that you do not use.
//
//   const recognise = load(await (await fetch("prototypes.json")).json());
//   recognise([[[0, 0], [10, 0], [10, 10]]]); // a list of strokes → { label, score }, or null

const RADIANS = Math.PI / 180;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
const length = (vector) => Math.hypot(...vector);
const norm = (points) => length(points.flat());
const angle = ([x, y]) => Math.atan2(y, x);
const scale = (points, sx, sy = sx) => points.map(([x, y]) => [x * sx, y * sy]);
const unit = (vector, negligible) => (length(vector) > negligible ? vector.map((v) => v / length(vector)) : [0, 0]);
const size = (points) => [0, 1].map((axis) => Math.max(...points.map((p) => p[axis])) - Math.min(...points.map((p) => p[axis])));
const pairs = (flat) => flat.flatMap((x, i) => (i % 2 ? [] : [[x, flat[i + 1]]]));

function turn(points, by) {
  const [cos, sin] = [Math.cos(by), Math.sin(by)];
  return points.map(([x, y]) => [x * cos - y * sin, x * sin + y * cos]);
}

// n points evenly spaced along the strokes, centred. Jumps between strokes have no length.
function resample(strokes, n) {
  const path = strokes.flat();
  const steps = strokes.flatMap((stroke) => stroke.slice(1).map((to, i) => [stroke[i], to, length(minus(to, stroke[i]))]));
  const spacing = sum(steps.map((step) => step[2])) / (n - 1);
  let points = [path[0]];
  let walked = 0;
  for (const [from, to, step] of steps) {
    while (step > 0 && points.length < n - 1 && spacing * points.length <= walked + step) {
      const share = (spacing * points.length - walked) / step;
      points.push(from.map((start, axis) => start + (to[axis] - start) * share));
    }
    walked += step;
  }
  while (points.length < n) points.push(path.at(-1));
  if (spacing === 0) points = points.map((_, j) => path[Math.floor((j * path.length) / n)]);
  const centroid = [0, 1].map((axis) => sum(points.map((point) => point[axis])) / n);
  return points.map((point) => minus(point, centroid));
}

function protractorPoints(points, rotation) {
  const first = angle(points[0]);
  const compass = (Math.PI / 4) * Math.floor(first / (Math.PI / 4) + 0.5);
  const by = { invariant: -first, sensitive: compass - first }[rotation] ?? 0;
  return scale(turn(points, by), 1 / norm(points));
}

function protractorScore(template, query, rotation) {
  const a = sum(template.map((t, j) => dot(t, query[j])));
  const b = sum(template.map((t, j) => t[0] * query[j][1] - t[1] * query[j][0]));
  if (typeof rotation === "string") return (a < 0 ? -1 : 1) * Math.hypot(a, b);
  const by = Math.min(Math.abs(Math.atan2(b, a)), rotation * RADIANS);
  return a * Math.cos(by) + Math.abs(b) * Math.sin(by);
}

function dollarPoints(points, rotation) {
  const indicative = angle(points[0]) + Math.PI;
  const upright = turn(points, -indicative);
  const [width, height] = size(upright);
  const longer = Math.max(width, height);
  const thin = Math.min(width, height) <= 0.25 * longer;
  const square = thin ? scale(upright, 250 / longer) : scale(upright, 250 / width, 250 / height);
  return rotation === "invariant" ? square : turn(square, indicative);
}

function dollarScore(template, query, rotation) {
  const ratio = (Math.sqrt(5) - 1) / 2;
  const distance = (degrees) => sum(turn(query, degrees * RADIANS).map((q, j) => length(minus(q, template[j])))) / query.length;
  let high = typeof rotation === "string" ? 45 : rotation;
  let low = -high;
  for (;;) {
    const [u, v] = [ratio * low + (1 - ratio) * high, (1 - ratio) * low + ratio * high];
    const [atU, atV] = [distance(u), distance(v)];
    if (high - low <= 2) return 1 - Math.min(atU, atV) / (125 * Math.SQRT2);
    [low, high] = atU < atV ? [low, v] : [u, high];
  }
}

function cloudDistance(template, query, term) {
  const n = query.length;
  const cost = (from, to, start) => {
    const free = [...to];
    return sum(from.map((_, step) => {
      const gaps = free.map((point) => length(minus(point, from[(start + step) % n])));
      const least = Math.min(...gaps);
      free.splice(gaps.indexOf(least), 1);
      return term(least, step, n);
    }));
  };
  const starts = [...query.keys()].filter((start) => start % Math.floor(Math.sqrt(n)) === 0);
  return Math.min(...starts.flatMap((start) => [cost(query, template, start), cost(template, query, start)]));
}

// The strokes joined in every order and direction; past five strokes, as drawn and backwards.
function unistrokes(strokes) {
  if (strokes.length > 5) return [strokes.flat(), strokes.flat().reverse()];
  if (strokes.length === 0) return [[]];
  return strokes.flatMap((first, i) =>
    unistrokes(strokes.filter((_, j) => j !== i)).flatMap((rest) => [first.concat(rest), [...first].reverse().concat(rest)]));
}

// Each recognizer: how to prepare a gesture, how to read a prototype, and how to score the two.
function recognizer({ recognizer: name, points: n, max_rotation: rotation }) {
  const joined = (strokes) => resample([strokes.flat()], n);
  const multistroke = (finish, score) => {
    const prepare = (strokes) => {
      const points = dollarPoints(joined(strokes), rotation);
      return { points: finish(points, rotation), start: unit(minus(points[n / 8], points[0]), 1e-9) };
    };
    return {
      prepare,
      read: ({ strokes }) => unistrokes(strokes).map((path) => prepare([path])),
      score: (paths, query) => Math.max(...paths
        .filter(({ start }) => dot(start, query.start) > Math.cos(30 * RADIANS))
        .map(({ points }) => score(points, query.points, rotation))),
    };
  };
  const cloud = (term) => ({
    lowerIsBetter: true,
    prepare: (strokes) => scale(resample(strokes, n), 1 / Math.max(...size(resample(strokes, n)))),
    score: (template, query) => cloudDistance(template, query, term),
  });
  return {
    protractor: { prepare: (strokes) => protractorPoints(joined(strokes), rotation), score: protractorScore },
    penny_pincher: {
      prepare(strokes) {
        const points = joined(strokes);
        return points.slice(1).map((point, j) => unit(minus(point, points[j]), 1e-9 * norm(points)));
      },
      score: (template, query) => sum(template.map((segment, j) => dot(segment, query[j]))),
    },
    dollar_one: { prepare: (strokes) => dollarPoints(joined(strokes), rotation), score: dollarScore },
    dollar_n: multistroke((points) => points, dollarScore),
    n_protractor: multistroke(protractorPoints, protractorScore),
    dollar_p: cloud((distance, step) => (1 - step / n) * distance),
    dollar_q: cloud((distance, step) => (n - step) * distance ** 2),
    one_cent: {
      lowerIsBetter: true,
      prepare(strokes) {
        const radii = joined(strokes).map(length);
        const mean = sum(radii) / n;
        const spread = Math.sqrt(sum(radii.map((radius) => (radius - mean) ** 2)) / n);
        return radii.map((radius) => (spread > 1e-9 * mean ? (radius - mean) / spread : 0));
      },
      read: ({ vector }) => vector,
      score: (template, query) => sum(template.map((radius, j) => (radius - query[j]) ** 2)),
    },
  }[name];
}

export function load(file) {
  if (file.version !== 1) throw new Error(`prototypes.json has version ${file.version}, and this loader reads 1`);
  const { prepare, score, read = ({ vector }) => pairs(vector), lowerIsBetter } = recognizer(file);
  const templates = file.prototypes.map(read);
  return (strokes) => {
    const path = strokes.flat();
    if (!path.flat().every(Number.isFinite) || path.every((point) => length(minus(point, path[0])) === 0)) return null;
    const query = prepare(strokes);
    const scores = templates.map((template) => score(template, query, file.max_rotation));
    const best = scores.reduce((a, b) => (lowerIsBetter ? Math.min(a, b) : Math.max(a, b)));
    return Number.isFinite(best) ? { label: file.prototypes[scores.indexOf(best)].label, score: best } : null;
  };
}
