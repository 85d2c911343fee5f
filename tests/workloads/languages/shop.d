module shop;

__gshared long sink;

pragma(inline, true) void add(int n)
{
    foreach (i; 0 .. n)
        sink = sink * 3 + i;
}

struct Cart(T)
{
    pragma(inline, false) void total(T n) const
    {
        add(n);
    }
}

void main(string[] arguments)
{
    Cart!int().total(cast(int) arguments.length);
}
