#include "parsers/trackers/stacks/android_package.h"

#define INSTALLED_APPS "/data/app/"
#define GOOGLE "com.google.android."

/* Apps in the system image lie under a name of their own, not under their package's. */
static const struct {
    const char *part, *package;
} preinstalled[] = {
    {"/SystemUIGoogle.apk", "com.android.systemui"},
    {"/Phonesky.apk", "com.android.vending"},
    {"/Maps/Maps.apk", GOOGLE "apps.maps"},
    {"/NexusLauncherRelease.apk", GOOGLE "apps.nexuslauncher"},
    {"/Photos/Photos.apk", GOOGLE "apps.photos"},
    {"/WellbeingPrebuilt.apk", GOOGLE "apps.wellbeing"},
    {"/PrebuiltBugle.apk", GOOGLE "apps.messaging"},
    {"/PrebuiltGmail.apk", GOOGLE "gm"},
    {"/Velvet/Velvet.apk", GOOGLE "googlequicksearchbox"},
    {"/LatinIMEGooglePrebuilt.apk", GOOGLE "inputmethod.latin"},
    {"DevicePersonalizationPrebuilt", GOOGLE "as"},
    {"MatchMaker", GOOGLE "as"},
    {"DeviceIntelligenceNetworkPrebuilt", GOOGLE "as.oss"},
    {"SettingsIntelligenceGooglePrebuilt", GOOGLE "settings.intelligence"},
    {"PrebuiltGmsCore", GOOGLE "gms"},
    {GOOGLE "gms", GOOGLE "gms"},
};

struct bytes android_package_of_path(struct bytes path) {
    for (size_t i = 0; i < ARRAY_COUNT(preinstalled); i++)
        if (bytes_contains(path, preinstalled[i].part))
            return bytes_of(preinstalled[i].package);
    /* An installed app is in [~~<random>/]<package>-<random>/. Dex that was extracted into memory
     * has some words before that path. */
    size_t at = bytes_find(path, INSTALLED_APPS);
    if (at == NOT_FOUND)
        return NO_BYTES;
    struct bytes rest = bytes_after(path, at + strlen(INSTALLED_APPS));
    if (bytes_starts_with(rest, "~"))
        bytes_take_until(&rest, '/');
    struct bytes folder = bytes_take_until(&rest, '/');
    size_t dash = bytes_find_char(folder, '-');
    return rest.data && dash != NOT_FOUND ? bytes_first(folder, dash) : NO_BYTES;
}
