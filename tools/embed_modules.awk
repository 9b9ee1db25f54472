# Prints a C initialiser for each module, or with list=object for each object in one. An object
# starts at a line that starts with CREATE, and takes the comment directly above it.

function escaped(line) {
    gsub(/[\\"?]/, "\\\\&", line)
    return line "\\n"
}

# The names in a list of columns, each after a comma; or nothing if a LIKE does not list its own.
function column_names(head,    items, count, i, item, names) {
    gsub(/(JOINID|ID)\([^)]*\)/, "ID", head)
    count = split(head, items, ",")
    for (i = 1; i <= count; i++) {
        item = items[i]
        if (item ~ /^ *LIKE / && !sub(/^ *LIKE [^(]*\(/, "", item))
            return ""
        match(item, /[A-Za-z0-9_]+/)
        names = names ",`" substr(item, RSTART, RLENGTH) "`"
    }
    return names
}

# The initialiser of embedded_object.view.
function view(    head, names, query) {
    if (kind != "VIEW" || !match(bare, /\) AS(\\n| )/))
        return "NULL"
    query = substr(bare, RSTART)
    sub(/;( |\\n)*$/, "", query)
    head = substr(bare, 1, RSTART - 1)
    sub(/^[^(]*\(/, "", head)
    gsub(/\\n/, " ", head)
    names = column_names(head)
    if (names == "")
        return "NULL"
    if (name !~ /^_/ && names ~ /`ts`/ && names ~ /`dur`/)
        return "\"\""
    return "\"" name "(" substr(names, 2) query "\""
}

function end_object() {
    if (name != "" && list == "object")
        printf "{\"%s\", \"%s\", OBJECT_%s, \"%s\", %s},\n", name, module, kind, text, view()
    name = ""
}

function end_module() {
    end_object()
    if (module != "" && list == "module")
        printf "{\"%s\", \"%s\"},\n", module, heading
}

FNR == 1 {
    end_module()
    module = FILENAME
    gsub(/^sql_stdlib\/|\.sql$/, "", module)
    gsub(/\//, ".", module)
    heading = comment = ""
    in_heading = 1
}

/^--/ {
    if (in_heading)
        heading = heading escaped($0)
    else
        comment = comment escaped($0)
    next
}

/^CREATE / {
    end_object()
    kind = $2 == "VIRTUAL" ? "VIRTUAL_TABLE" : $3
    name = tolower($4)
    sub(/\(.*/, "", name)
    text = bare = ""
}

kind == "FUNCTION" && /RETURNS TABLE *\(/ {
    kind = "TABLE_FUNCTION"
}

!/^ *--/ {
    bare = bare escaped($0)
}

{
    text = text comment escaped($0)
    comment = ""
    in_heading = 0
}

END {
    end_module()
}
