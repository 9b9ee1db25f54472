/* The distance between two points is 1 minus their dot product, so a point's mean distance to a
 * group follows from the group's sum. That makes the silhouette exact and linear, not quadratic.
 *
 * Each k starts from the solution for k - 1, plus the point that was served worst. */
#include "functions/clusters/kmeans.h"

#include <math.h>

enum {
    MAX_ROUNDS = 20
};

/* A group counts as at least this wide. Without that, the best silhouette would always be that of
 * a group for each distinct point; with it, two points part at a distance of its square root. */
#define LEAST_WIDTH 0.4
/* A point with less similarity than this to its group's centre is not really in it. */
#define STRAY_SIMILARITY 0.25
#define EPSILON 1e-9

struct solver {
    struct kmeans_point *points;
    size_t count, dimensions;
    struct pace *pace;
    size_t k;
    double (*sums)[KMEANS_MAX_GROUPS]; /* by dimension and group, of the weighted points */
    double weights[KMEANS_MAX_GROUPS], lengths[KMEANS_MAX_GROUPS]; /* of each group and its sum */
};

static void add_up_groups(struct solver *solver) {
    memset(solver->sums, 0, solver->dimensions * sizeof *solver->sums);
    memset(solver->weights, 0, sizeof solver->weights);
    memset(solver->lengths, 0, sizeof solver->lengths);
    for (size_t i = 0; i < solver->count; i++) {
        const struct kmeans_point *point = &solver->points[i];
        solver->weights[point->group] += point->weight;
        for (size_t t = 0; t < point->term_count; t++)
            solver->sums[point->terms[t].dimension][point->group] +=
                point->weight * point->terms[t].value;
    }
    for (size_t d = 0; d < solver->dimensions; d++)
        for (size_t group = 0; group < solver->k; group++)
            solver->lengths[group] += solver->sums[d][group] * solver->sums[d][group];
    for (size_t group = 0; group < solver->k; group++)
        solver->lengths[group] = fmax(sqrt(solver->lengths[group]), EPSILON);
}

/* The point's dot product with each group's sum. */
static void project(const struct solver *solver, const struct kmeans_point *point, double *dots) {
    memset(dots, 0, KMEANS_MAX_GROUPS * sizeof *dots);
    for (size_t t = 0; t < point->term_count; t++)
        for (size_t group = 0; group < solver->k; group++)
            dots[group] += point->terms[t].value * solver->sums[point->terms[t].dimension][group];
}

static double similarity_to_own(const struct solver *solver, const struct kmeans_point *point) {
    double dot = 0;
    for (size_t t = 0; t < point->term_count; t++)
        dot += point->terms[t].value * solver->sums[point->terms[t].dimension][point->group];
    return dot / solver->lengths[point->group];
}

static bool settle(struct solver *solver) {
    add_up_groups(solver);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        bool moved = false;
        for (size_t i = 0; i < solver->count; i++) {
            if (!pace_step(solver->pace))
                return false;
            struct kmeans_point *point = &solver->points[i];
            double dots[KMEANS_MAX_GROUPS];
            project(solver, point, dots);
            for (row_id group = 0; group < solver->k; group++) {
                if (dots[group] / solver->lengths[group] >
                    dots[point->group] / solver->lengths[point->group] + EPSILON) {
                    point->group = group;
                    moved = true;
                }
            }
        }
        if (!moved)
            break;
        add_up_groups(solver);
    }
    return true;
}

/* The weighted sum over the points. With no other group, the next one is as far as can be. */
static double silhouette(const struct solver *solver) {
    double sum = 0;
    for (size_t i = 0; i < solver->count; i++) {
        const struct kmeans_point *point = &solver->points[i];
        double dots[KMEANS_MAX_GROUPS];
        project(solver, point, dots);
        double others = solver->weights[point->group] - point->weight;
        double own = others > EPSILON ? 1 - (dots[point->group] - point->weight) / others : 0;
        double next = 1;
        for (size_t group = 0; group < solver->k; group++)
            if (group != point->group && solver->weights[group] > 0)
                next = fmin(next, 1 - dots[group] / solver->weights[group]);
        own = fmax(own, LEAST_WIDTH);
        sum += point->weight * (next - own) / fmax(next, own);
    }
    return sum;
}

/* Starts one more group. False if every point already lies on its centre. */
static bool split_off_worst(struct solver *solver) {
    struct kmeans_point *worst = NULL;
    double worst_cost = EPSILON;
    for (size_t i = 0; i < solver->count; i++) {
        double distance = 1 - similarity_to_own(solver, &solver->points[i]);
        double cost = solver->points[i].weight * distance * distance;
        if (cost > worst_cost) {
            worst = &solver->points[i];
            worst_cost = cost;
        }
    }
    if (worst)
        worst->group = (row_id)solver->k++;
    return worst;
}

static bool search(struct solver *solver, row_id *best_groups) {
    double best = -INFINITY;
    do {
        if (!settle(solver))
            return false;
        double score = silhouette(solver);
        if (score <= best + EPSILON)
            continue;
        best = score;
        for (size_t i = 0; i < solver->count; i++) {
            const struct kmeans_point *point = &solver->points[i];
            bool stray = similarity_to_own(solver, point) < STRAY_SIMILARITY;
            best_groups[i] = stray ? (row_id)(KMEANS_MAX_GROUPS + i) : point->group;
        }
    } while (solver->k < KMEANS_MAX_GROUPS && split_off_worst(solver));
    return true;
}

bool kmeans_group(struct kmeans_point *points, size_t count, size_t dimensions, struct pace *pace) {
    struct solver solver = {points, count, dimensions, pace, .k = 1};
    solver.sums = mem_alloc(dimensions, sizeof *solver.sums);
    row_id *best_groups = mem_zalloc(count, sizeof *best_groups);
    for (size_t i = 0; i < count; i++)
        points[i].group = 0;
    bool ok = solver.sums && best_groups && search(&solver, best_groups);
    for (size_t i = 0; ok && i < count; i++)
        points[i].group = best_groups[i];
    mem_free(solver.sums);
    mem_free(best_groups);
    return ok;
}
