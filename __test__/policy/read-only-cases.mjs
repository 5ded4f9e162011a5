import { lines } from "./fixture.mjs";

export const allowed = {
  "listing files": lines`
    ls
    ls -la
    ls -lah src docs
    ls -R src
    ls src/*.js
    ls -d .[!.]*
    ls config/*
    /bin/ls -1
    tree -L 2 -I node_modules
    du -sh src
    stat README.md
    ls -l .env
    test -f .env
    realpath src/../README.md
    find . -name '*.js' -not -path './node_modules/*'
    find src -type f \( -name '*.js' -o -name '*.ts' \) -print
    find . -maxdepth 2 -newer README.md
    find src -name *.nothing
    rg --files -g '*.js'
    pwd`,
  "showing files": lines`
    cat README.md
    cat -n src/index.js src/util.js
    cat "docs/my notes.md"
    cat docs/my\ notes.md
    cat docs/café.md
    cat src/{index,util}.js
    cat src/*.js
    cat links/readme
    cat ./odd/*
    cat missing.txt
    cat < README.md
    head -20 README.md
    head -n 5 src/*.js
    tail -n +2 README.md
    wc -l src/*
    wc -l *
    file README.md
    diff -u src/index.js src/util.js
    sha256sum package.json
    od -c README.md`,
  "searching and shaping text": lines`
    grep -n TODO README.md
    grep -n "process.env" src/*.js
    grep -c .env README.md
    grep -A3 -iE 'one|two' src/index.js
    grep -e '^export' -e 'x$' src/util.js
    rg -n const src/index.js
    grep -rn const src docs
    cd src && rg const
    sed -n '1,20p' README.md
    sed -n '/^#/,/TODO/p;$=' README.md
    sed -E 's/[[:space:]]+$//; s|a/b|c|g' README.md
    awk '{print $1}' README.md
    awk -F: 'NR>=1 && NR<=5 {print NR": "$0}' README.md
    jq -r '.name' package.json
    jq '.env, .key, .environment' package.json
    cut -d/ -f1 README.md
    sort -t, -k2 -rn README.md
    printf '%s\n' one two
    date +%F
    which node
    command -v git`,
  "pipes and lists": lines`
    git ls-files | grep -v test | sort | uniq -c | sort -rn | head -10
    cat README.md | tr a-z A-Z | wc -c
    ls missing 2>/dev/null || echo "none"
    ls src 2>&1 | head
    ls >/dev/null 2>&1; echo $?
    cd src && ls && cat index.js
    cd src; cat ../README.md
    cd src/lib && cat ../index.js 2>&1 | head -3
    (cd docs && ls); cat README.md
    { ls; pwd; } | head
    [ -f README.md ] && cat README.md
    [ ! -d nothing ] || echo no
    test -d src && echo yes
    ! grep -q x README.md
    ls⏎pwd⏎
    ls \⏎  -la src
    ls |⏎ head
    ls # not rm -rf .
    echo 'git push; $(rm -rf .)' "a > b" \$HOME
    LC_ALL=C sort README.md
    grep x <<< "some text"
    cat <<'EOF'⏎$(git push)⏎EOF
    cat <<EOF | wc -l⏎plain⏎EOF`,
  "loops, tests and plain variables": lines`
    for f in src/*.js; do echo "=== $f ==="; head -20 "$f"; done
    for f in .almanac/pages/*.md; do echo "§{f##*/}: $(wc -l < "$f")"; done
    for d in src docs; do (cd $d && ls); done
    if [ -f README.md -a -d src ]; then cat README.md; else echo missing; fi
    f=src/index.js; head $f; wc -l "§{f%.js}.js"
    [ a = b ] || basename "$PWD"
    echo "files: $(ls src | wc -l)"
    printf -- '%s\n' "$(git rev-parse HEAD)"
    diff <(git show HEAD:README.md) README.md
    set -o pipefail; git log | head
    find src -name '*.js' -exec wc -l {} +
    cat <<'EOF' 2>&1 | head -1; ls⏎a⏎EOF
    cat <<A <<-"B C"⏎a⏎A⏎	b⏎	B C⏎ls
    awk '/@param|system/ {print $1 " -> " $2} NR > 50 {exit}' README.md
    jq --arg n name 'select(.type != "import") | .[$n]' package.json
    sed -n '/todo/I{n;y/ab/AB/;p}' README.md`,
  git: lines`
    git status
    git status --short -uall
    git diff
    git diff --stat HEAD~1
    git diff --cached --name-only
    git diff main...HEAD -- src docs
    git diff -U5 -- . ':!package-lock.json'
    git log --oneline -20
    git log -n 5 --pretty=format:'%h %an %s' --since="2 weeks ago"
    git log -p --follow -- src/index.js
    git log -S one --all --graph
    git log -L1,2:src/index.js
    git log @{u}..HEAD
    git --no-pager log -1
    git -C src status
    git -c color.ui=never diff
    GIT_PAGER=cat git show HEAD --stat
    git show HEAD:src/index.js
    git show HEAD^{tree}
    git cat-file -p HEAD:README.md
    git blame -L 1,1 src/index.js
    git branch
    git branch -avv
    git branch --show-current
    git branch --list 'feat*'
    git branch --contains HEAD
    git tag -l 'v*' --sort=-creatordate
    git remote -v
    git rev-parse --abbrev-ref HEAD
    git rev-list --count HEAD
    git merge-base main HEAD
    git ls-files '*.js'
    git ls-tree -r --name-only HEAD
    git shortlog -sn HEAD
    git describe --tags --always
    git stash list
    git reflog -5
    git worktree list
    git config user.name
    git --version`,
};

export const denied = {
  "other programs": lines`
    rm README.md
    touch x
    tee x
    node -e 1
    npm test
    curl example.com
    bash -c ls
    eval ls
    source README.md
    exec ls
    xargs cat
    env ls
    time ls
    command rm x
    ./ls
    src/cat README.md
    /usr/bin/../../tmp/ls
    l? src
    f() { ls; }`,
  "a forbidden command that is not first": lines`
    ls; rm x
    ls && rm x
    ls || rm x
    ls | sh
    ls & rm x
    ls⏎rm x
    ls⏎\rm x
    ls #⏎rm x
    ls # \⏎rm x
    ls a#b; rm x
    ls \ #; rm x
    (ls; (rm x))
    { ls; rm x; }
    cd src || rm x
    [ -f x -o a ] || rm x
    [ a || rm x ]
    git fetch && git clean -fd
    if true; then rm x; fi
    cat <<EOF && rm x⏎a⏎EOF
    cat <<EOF⏎a⏎EOF⏎rm x`,
  substitutions: lines`
    echo $(git push)
    echo "a $(rm x)"
    echo ´rm x´
    echo "´rm x´"
    cat <(rm x)
    ls > >(rm x)
    echo §{x:-$(rm x)}
    echo $((a[$(rm x)]))
    echo "$\⏎(rm x)"
    cat <<EOF⏎$(rm x)⏎EOF
    cat <<EOF⏎  $(rm x)⏎EOF
    cat <<EOF⏎´rm x´⏎EOF
    cat <<EOF⏎EO\⏎F⏎rm x⏎EOF
    cat <<< $(rm x)
    [[ 'a[$(rm x)]' -eq 1 ]]
    test -v 'a[$(rm x)]'`,
  "values that differ from how they look": lines`
    echo {$,}SECRET
    echo {a,$}{SECRET}
    x=README; xa=.env; cat $x{a,}
    x=.e; cat §{x}nv
    x='README.md .env'; cat $x
    x='.e*'; cat $x
    x=.env.js; cat §{x%.js}
    x=README.md; x=.env y=$x; cat $y
    x=README.md; ls missing || x=.env; cat $x
    x=a:~/notes.txt; cat "§{x#*~}"
    x=README.md; for a in 1 2; do cat $x; x=.env; done
    x=$(echo .env); cat "$x"
    for f in .e*; do cat "$f"; done
    for f in ../outside/*; do echo "$f"; done
    for f in [.env-z]EADME.md; do g=§{f%-*}; cat ".§{g#*.}"; done
    for d in config .; do cat server.pem; cd $d; done
    for PATH in .; do ls; done
    for x; do cat "$x"; done
    select x in a; do cat "$x.env"; done
    cat "$(echo .env)"
    echo $(echo '../outside/*')
    echo ../outside/*"$(true)"
    echo {../outside/*,{1..99}}
    printf "$(echo -v)" PATH
    echo "$((SECRET))"
    [ -f a -o -v 'a[$(rm x)]' ]
    find . -name -exec wc -l {} +
    find . -exec cat {} +`,
  "here-documents that are not what they seem": lines`
    echo '<<E'⏎rm x⏎E
    echo "<<E"⏎rm x⏎E
    ls # <<E⏎rm x⏎E
    cat <<E "⏎E⏎"; rm x⏎E
    cat <<E; (⏎E⏎rm x)⏎E
    cat <<E⏎ E⏎E⏎rm x
    cat <<E"F"⏎EF⏎rm x⏎E
    cat <<E⏎"'$(rm x)'"⏎E
    echo "$(cat <<E⏎E)"⏎rm x⏎E⏎)"`,
  "writing by redirection": lines`
    echo a > x
    echo a >> README.md
    echo a >| x
    ls &> x
    ls >& x
    ls 2> x
    > x
    > x ls
    ls <> x
    [ a > x ]
    (ls) > x
    ls | head > .almanac/x.md
    cat <<EOF > x⏎a⏎EOF
    echo a > /dev/tcp/127.0.0.1/9
    echo a 1< README.md > /dev/stdout`,
  "writing or running through a flag": lines`
    git diff --output=x
    git diff --outp=x
    git log --output x
    git diff --ext-diff
    git log --format=%GG
    git -c core.pager=sh log
    git -c alias.x=!sh x
    git --exec-path=. status
    git --git-dir=bare log
    git -C bare log
    git branch -D x
    git branch new
    git branch -v new
    git tag v1
    git stash
    git remote add a b
    git remote show origin
    git config user.name x
    git reflog expire --all
    git symbolic-ref HEAD refs/heads/x
    git log --help
    find . -delete
    find . -exec rm {} \;
    find . -fprint x
    find . -name a -o -execdir ls {} +
    sort -o x README.md
    sort -ro x README.md
    sort --compress-program=sh README.md
    cd odd && sort *
    uniq README.md x
    uniq src/*.js
    tree -o x
    file -C
    date -s now
    rg --pre sh x README.md
    tail -f README.md
    sed -i s/a/b/ README.md
    sed -n 'w x' README.md
    sed 's/a/b/w x' README.md
    sed 's/[/]/g;s/w x/y/' README.md
    sed -e p -e '1e rm x' README.md
    awk 'BEGIN { system("rm x") }'
    awk '{ print > "x" }' README.md
    awk '{ print ";" > "x" }' README.md
    awk '{ print /;/ > "x" }' README.md
    awk '{ a = 1 /"/ 1"; print > "x" }' README.md
    awk '# "⏎{ print > "x" } # "' README.md
    xxd -ps README.md x
    awk '{ print | "sh" }' README.md`,
  "showing or changing the environment": lines`
    env
    printenv
    set
    export
    declare -p
    echo $HOME
    echo "§{PATH}"
    cat <<EOF⏎$HOME⏎EOF
    cat /proc/self/environ
    jq -n env
    jq -n '"\(env)"'
    jq -n --arg a b env
    jq -n '$ENV.HOME'
    awk 'BEGIN { print ENVIRON["HOME"] }'
    PATH=. ls
    PATH=.; ls
    GIT_EXTERNAL_DIFF=sh git diff
    printf -v PATH .
    printf %n PATH
    echo {PATH}>/dev/null`,
  "secrets, however spelled": lines`
    cat .env
    cat ./src/../.env
    cat .ENV
    cat .e"n"v
    cat .e\nv
    cat .e\⏎nv
    cat $'\x2eenv'
    cat $'\056env'
    cat .en?
    cat .e*
    cat .[e]nv
    cat .[[:alpha:]]nv
    cat .{e,x}nv
    cat .{d..f}nv
    cat {x},.env}
    cat config/*
    cat */*.pe?
    cat config/UP.KEY
    cat .ssh/config
    cat links/harmless.txt
    cat links/h*
    cat < .env
    cat README.md 2>/dev/null .env
    cat -- .env
    head README.md -n .env
    cd config && cat server.pem
    cd .ssh; cat config
    cd missing; cat links/harmless.txt
    cd src < missing; cat links/harmless.txt
    cd src | cat links/harmless.txt
    (cd src); cat links/harmless.txt
    grep -f .env README.md
    grep -e x .env
    grep * .env
    sed 'r .env' README.md
    awk 'BEGIN { getline x < ".env"; print x }'
    jq --rawfile a .env -n '$a'
    wc --files0-from=.env
    git show HEAD:.env
    git show :0:config/server.pem
    git cat-file -p HEAD:.env
    git cat-file -p 1234abcd
    git log -L1,5:.env
    git log -p -- .env
    git blame --contents .env README.md
    git diff --no-index /dev/null .env`,
  "searching whole folders": lines`
    grep -r TOKEN .
    grep -nR TOKEN config
    grep --recursive TOKEN
    grep -d recurse TOKEN .
    grep TOKEN config
    rg TOKEN
    rg TOKEN config
    rg TOKEN < /dev/null
    ls | rg TOKEN <&-
    ls | rg TOKEN 0>/dev/null
    rg TOKEN 3< <(ls)
    cat <(rg TOKEN)
    grep TOKEN /dev/fd/63 63< config
    git grep TOKEN
    diff config src
    diff -r config src`,
  "leaving the folder": lines`
    cat /etc/passwd
    cat ../outside/notes.txt
    cat links/out/notes.txt
    cat links/out/../outside/notes.txt
    cat ~/.bashrc
    cat ~root/.bashrc
    cat /proc/self/cwd/README.md
    cat links/loop
    cat .*/outside/notes.txt
    ls ..
    ls links/*/
    ls -RL links
    echo ../outside/*
    find / -name x
    find -L links
    cd .. && ls
    cd
    cd -
    cd links/lib && cd ../out
    git -C .. status
    git diff . ../outside`,
  "what cannot be parsed": lines`
    ls 'open
    ls "open
    ls $(
    ls )
    ls ;; ls
    ls |
    && ls
    ls \
    cat <<EOF⏎never closed
    ls *(e:'rm x':)`,
};
