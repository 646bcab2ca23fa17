"""What the generated calls are made of. Items are Python for evaluate.py, with " | " between."""

NUMBERS = """
0 | 1 | 2 | 3 | -1 | -2 | 7 | 64 | 255 | 256 | -300 | True | None | (2**70 - 2**70)
(2**70 + 3 - 2**70) | 0.0 | -1.5 | 1e308 | 5e-324 | float('inf') | float('nan') | 1j
complex('nan') | sub(int, 3) | sub(float, 2)
"""
# Too large to count up to. They are kept from the calls that would try.
HUGE = """
2**31 | -2**31 | 2**32 + 1 | 2**60 | 2**61 | 2**62 - 1 | -2**62 | 2**62 | 2**63 - 1 | -2**63
2**64 | -10**30
"""
TEXTS = r"""
'' | 'a' | 'a,b c' | 'é€𝄞' | 'a\0b' | 'ab' * 200 | 'é' * 300 | '12' | '-0x1_f' | '1e999' | 'utf-8'
'big' | '%s %5d' | '%(a)s' | '%*.*f' | '%c' | '%.400f' | '%' | '%9999999999d' | '{} {!r:>9}'
'{0.a[1]}' | '{:{}}' | '{' | '{:,.300f}' | '{:09999999999,d}' | '{:=+30x}' | '{:c}'
'{:.9999999999}' | '{:0500,d}' | '{:%}' | 'b' | 'd' | 'Q' | '<hq' | '3s2e' | '0s'
'9999999999999999999B' | '4611686018427387904i' | '2x' | '(a*)*' | '[a-' | '(.)(b)?' | '(' * 3000
r'\1\g<' | '[' * 3000 | '{"a": [1, -' | '"\\ud8' | 'x=' | '-' * 3000 + '1' | b'' | b'ab\r'
b'\xff\x80' | b'\xf4' | b'YQ==' | b'x\x9c\x03\0' | bytes(range(256)) | sub(str, 'a')
sub(bytes, b'a')
"""
CONTAINERS = """
() | (1,) | (1, 'a') | ((1, 2), (3, 4)) | Pair(1, 2) | (int, str) | [] | held([3, 1, 2])
held(['a', 'b']) | held(list(range(50))) | {} | held({'a': 1}) | held({1: 2, 2: 3})
held({n: n for n in range(50)}) | held(OrderedDict(a=1))
held(OrderedDict((n, n) for n in range(8))) | set() | held({1, 2}) | held(set(range(50)))
frozenset('ab') | bytearray() | held(bytearray(b'ab')) | held(bytearray(200))
memoryview(b'abc')[1:] | memoryview(held(bytearray(200))) | array.array('i', [1, 2])
array.array('d') | range(0) | range(5) | range(9, 0, -2) | range(-2**62, 2**62 - 1, 2**61)
deque((1, 2), 3) | deque((), 0) | {1: 2}.items() | {1: 2}.keys() | (1).__class__.__dict__
slices[1:] | slices[::-1] | slices[3:1] | slices[::0] | slices[-2**62:2**62:2**62]
slices[Meddler():] | slices[:Meddler(0, 1)] | sub(tuple, (1, 2)) | sub(list, (1, 2))
sub(dict, {1: 2}) | sub(set, (1,)) | sub(bytearray, 3) | sub(Pair, 1, 2) | cyclic([]) | cyclic({})
cyclic(deque((), 2)) | nested(list) | nested(tuple)
"""
MISBEHAVING = """
Meddler() | Meddler(0, 1) | Meddler(1, 3) | Agreeable() | Agreeable(1, 1)
held([Meddler(), 1, Meddler(), 2] * 20) | held([Meddler(2, 1), Agreeable(), Meddler(1)])
held({Meddler(3): Meddler(), Agreeable(9): 1, 2: 3}) | held({Meddler(3, 1), Agreeable(9), 2})
held({Meddler(1, 3): 1, 'a': Agreeable()}) | (Meddler(), Meddler(0, 1))
held(OrderedDict([(Meddler(1), Meddler()), (2, 3)]))
held(dict.fromkeys([Meddler(41)] + list(range(3, 50)))) | Liar(-1) | Liar(2) | Liar(9)
Liar(2**61) | Liar(2**70) | Liar('a') | Liar(None) | Liar(1.5) | Liar([1]) | Stream(0)
Stream(-5) | Stream(10**6) | Stream(None) | Stream('a') | bare(list) | bare(tuple) | bare(dict)
bare(int) | bare(str) | bare(bytes) | bare(set) | bare(float) | bare(Exception) | bare(io.BytesIO)
bare(type) | bare(map) | bare(Pair) | bare(StopIteration) | bare(OSError)
chained(lambda inner: map(abs, inner)) | chained(enumerate) | chained(zip)
chained(lambda inner: filter(None, inner))
"""
OTHERS = """
cryptolib.aes(bytes(16), 1) | cryptolib.aes(bytes(16), 2, bytes(16)) | bytes(16)
object() | object | type | int | list | Pair | Meddler | Exception | len | [].append | list.append
(lambda *a, **k: a) | Meddler().__int__ | property(len) | classmethod(len) | staticmethod(len)
super(Meddler, Meddler()) | NotImplemented | ... | (n for n in (1, 2)) | iter([1])
reversed([1, 2]) | math | ValueError(1) | OSError() | StopIteration() | sub(OSError, 2)
(lambda: 0).__code__ | compile('1', '', 'eval') | re.compile('(a)|b') | re.match('(a)(b)?', 'a')
re.compile(',') | io.StringIO('é\\nb') | held(io.BytesIO(b'a\\nb')) | closed(io.StringIO())
sub(io.BytesIO) | sub(io.StringIO) | io.IOBase() | hashlib.md5()
deflate.DeflateIO(io.BytesIO(b'x\\x9cK\\x04\\0')) | closed(deflate.DeflateIO(io.BytesIO()))
"""
OPERATORS = "+ - * / // % ** << >> & | ^ < <= == != > in"
FORMS = """
-@ | ~@ | not @ | dict(**@) | (lambda a, b=1: a)(*@, **@) | @[@] | store(@, @, @) | delete(@, @)
@(@) | f'{@:9}' | '%s %r' % @ | [(a, b) for a, *b in [@]] | [(a, b) for a, b in [@]]
(n for n in ()).throw(@) | print(@, file=@) | sorted(@, key=@) | max(@, key=@) | {@: 1, @: 2}
{@, @} | @.sort(key=@) | json.dumps(@, separators=@) | exec('raise x', {'x': @})
exec('class C(x): pass', {'x': @}) | exec('x += y; x *= 2', {'x': @, 'y': @})
exec('x[:1] = x; x += x', {'x': @}) | exec('with x: pass', {'x': @}) | type('T', (@,), {})(@)
super(@, @).__init__(@)
"""
# These wait for the terminal, write to it, or reach the file system.
LEFT_OUT = {"input", "help", "print", "open", "execfile", "io.open", "__repl_print__", "__import__"}
# With a huge argument, these would work for hours, as they do in CPython.
COUNTING = ("pow(", "**", "factorial(", "round(", "range(", "randrange(", "getrandbits(")
