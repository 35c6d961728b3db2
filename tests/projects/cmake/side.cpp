extern "C" double root(double value);

double side_of_square(double area) {
    if (area < 0) throw "negative area";
    return root(area);
}
