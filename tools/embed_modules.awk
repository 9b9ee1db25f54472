# Prints a C initialiser for each module, or with list=object for each object in one. An object
# starts at a line that starts with CREATE, and takes the comment directly above it.

function escaped(line) {
    gsub(/[\\"?]/, "\\\\&", line)
    return line "\\n"
}

function end_object() {
    if (name != "" && list == "object")
        printf "{\"%s\", \"%s\", OBJECT_%s, \"%s\"},\n", name, module, kind, text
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
    text = ""
}

kind == "FUNCTION" && /RETURNS TABLE *\(/ {
    kind = "TABLE_FUNCTION"
}

{
    text = text comment escaped($0)
    comment = ""
    in_heading = 0
}

END {
    end_module()
}
